"""The architectures. Importing this package registers them with the Auto classes.

Each folder imports only torch, transformers and its own files, so that a saved model also loads
without hfselftrain, through `trust_remote_code=True`.
"""

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM

from .attentive_reader.configuration_attentive_reader import AttentiveReaderConfig
from .attentive_reader.modeling_attentive_reader import AttentiveReaderModel
from .seq2seq_qg.configuration_seq2seq_qg import Seq2SeqQGConfig
from .seq2seq_qg.modeling_seq2seq_qg import Seq2SeqQGModel

__all__ = ["AttentiveReaderConfig", "AttentiveReaderModel", "Seq2SeqQGConfig", "Seq2SeqQGModel"]

for _config, _model, _auto_class in (
    (AttentiveReaderConfig, AttentiveReaderModel, AutoModel),
    (Seq2SeqQGConfig, Seq2SeqQGModel, AutoModelForSeq2SeqLM),
):
    AutoConfig.register(_config.model_type, _config)
    AutoModel.register(_config, _model)
    _auto_class.register(_config, _model, exist_ok=True)
    # These two make save_pretrained write the model's code beside its weights.
    _config.register_for_auto_class()
    _model.register_for_auto_class(_auto_class.__name__)
