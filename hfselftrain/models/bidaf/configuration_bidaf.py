"""Settings of BiDAF."""

from transformers import PreTrainedConfig


class BiDAFConfig(PreTrainedConfig):
    """The defaults are the baseline of Lu's SQuAD 2.0 study; `rnn="gru"` is its reduced model."""

    model_type = "bidaf"

    vocab_size: int = 50_000
    embedding_size: int = 100
    hidden_size: int = 100  # per direction
    rnn: str = "lstm"
    dropout: float = 0.2
    match_features: bool = False
    freeze_embeddings: bool = False
    max_length: int = 400  # words in a window
    max_question_length: int = 50
    max_answer_length: int = 15
    max_empty_windows: int = 2
    null_threshold: float | int | None = None
    calibrate: bool = True
    pad_token_id: int = 0
    unk_token_id: int = 1
    bos_token_id: int = 2
