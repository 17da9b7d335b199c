"""Settings of the sequence-to-sequence question generator."""

from transformers import PreTrainedConfig


class Seq2SeqQGConfig(PreTrainedConfig):
    """The generator of Sachan and Xing (2018). With `copy` off it is the paper's model."""

    model_type = "seq2seq-qg"

    vocab_size: int = 50_000
    output_vocab_size: int = 3000  # the decoder writes only the first ids of the vocabulary; it may copy any word
    embedding_size: int = 100
    hidden_size: int = 256  # of the decoder; each direction of the encoder has half
    encoder_layers: int = 2
    decoder_layers: int = 1
    dropout: float = 0.3
    copy: bool = True
    freeze_embeddings: bool = False
    max_source_length: int = 100  # in words; longer sentences are cut
    max_question_length: int = 50
    is_encoder_decoder: bool = True
    pad_token_id: int = 0
    unk_token_id: int = 1
    decoder_start_token_id: int = 2
    eos_token_id: int = 3
