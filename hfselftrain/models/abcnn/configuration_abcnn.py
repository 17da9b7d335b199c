"""Settings of ABCNN."""

from transformers import PreTrainedConfig


class ABCNNConfig(PreTrainedConfig):
    """Our version of the third attention-based convolutional network of Yin et al. (2016)."""

    model_type = "abcnn"

    vocab_size: int = 50_000
    embedding_size: int = 100
    hidden_size: int = 50  # filters
    window: int = 4
    layers: int = 1
    match_features: bool = True  # the lengths and word counts that Yin et al. add for answer selection
    freeze_embeddings: bool = False
    max_length: int = 40  # in words; the network reads no further, but the word counts do
    max_wrong_candidates: int = 30
    pad_token_id: int = 0
    unk_token_id: int = 1
