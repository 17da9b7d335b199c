"""The architectures. Importing this package registers them with the Auto classes.

Each folder imports only torch, transformers and its own files, so that a saved model also loads
without hfselftrain, through `trust_remote_code=True`.
"""

from typing import Any

from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoModelForSeq2SeqLM

from .abcnn.modeling_abcnn import ABCNNModel
from .answer_aware_qg.modeling_answer_aware_qg import AnswerAwareQGModel
from .attentive_reader.modeling_attentive_reader import AttentiveReaderModel
from .bidaf.modeling_bidaf import BiDAFModel
from .cdssm.modeling_cdssm import CDSSMModel
from .seq2seq_qg.modeling_seq2seq_qg import Seq2SeqQGModel

__all__ = ["ABCNNModel", "AnswerAwareQGModel", "AttentiveReaderModel", "BiDAFModel", "CDSSMModel", "Seq2SeqQGModel"]

_AUTO_CLASSES: dict[Any, Any] = {
    ABCNNModel: AutoModel,
    AnswerAwareQGModel: AutoModelForSeq2SeqLM,
    AttentiveReaderModel: AutoModel,
    BiDAFModel: AutoModelForQuestionAnswering,
    CDSSMModel: AutoModel,
    Seq2SeqQGModel: AutoModelForSeq2SeqLM,
}

for _model, _auto_class in _AUTO_CLASSES.items():
    _config = _model.config_class
    AutoConfig.register(_config.model_type, _config)
    AutoModel.register(_config, _model)
    _auto_class.register(_config, _model, exist_ok=True)
    # These two make save_pretrained write the model's code beside its weights.
    _config.register_for_auto_class()
    _model.register_for_auto_class(_auto_class.__name__)
