"""Settings of the answer-aware question generator."""

from transformers import PreTrainedConfig


class AnswerAwareQGConfig(PreTrainedConfig):
    """The generator of Lu's SQuAD 2.0 study. With `copy` and `answer_position` off it is the paper's model."""

    model_type = "answer-aware-qg"

    vocab_size: int = 50_000
    output_vocab_size: int = 3000  # the decoder writes only the first ids of the vocabulary; it may copy any word
    embedding_size: int = 100
    hidden_size: int = 256  # of the decoder; each direction of an encoder has half
    dropout: float = 0.2
    copy: bool = True
    answer_position: bool = True
    freeze_embeddings: bool = False
    max_source_length: int = 40  # how many words it reads, around the answer
    max_question_length: int = 50
    answers: str = "noun-phrases"
    answers_per_passage: int = 5
    is_encoder_decoder: bool = True
    pad_token_id: int = 0
    unk_token_id: int = 1
    decoder_start_token_id: int = 2
    eos_token_id: int = 3
