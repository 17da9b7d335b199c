"""Settings of CDSSM."""

from transformers import PreTrainedConfig


class CDSSMConfig(PreTrainedConfig):
    """Our version of the convolutional latent semantic model of Shen et al. (2014)."""

    model_type = "cdssm"

    trigram_buckets: int = 30_000
    hidden_size: int = 300
    semantic_size: int = 128
    window: int = 3
    dropout: float = 0.1
    max_length: int = 80  # in words; the rest of a sentence is not read
    max_wrong_candidates: int = 30
