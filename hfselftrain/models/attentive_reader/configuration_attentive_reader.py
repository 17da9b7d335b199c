"""Settings of the attentive reader."""

from transformers import PreTrainedConfig


class AttentiveReaderConfig(PreTrainedConfig):
    """The reader of Sachan and Xing (2018). With both `*_features` off it is the paper's model."""

    model_type = "attentive-reader"

    vocab_size: int = 50_000
    embedding_size: int = 100
    hidden_size: int = 64  # per direction
    dropout: float = 0.3
    match_features: bool = True
    position_features: bool = False
    freeze_embeddings: bool = False
    max_passage_length: int = 1000  # in words; the candidates of a longer passage are encoded apart
    max_wrong_candidates: int = 30  # how many of those encoded apart a training step samples
    pad_token_id: int = 0
    unk_token_id: int = 1
