import torch

from hfselftrain.training.steps import take_steps, training_arguments
from tests.support import facts, prepared, tiny_reader


def test_every_stage_trains_in_bf16_and_leaves_the_model_in_fp32(tmp_path):
    reader, reduced = prepared(tiny_reader(), facts(2)), []
    layer = next(module for module in reader.model.modules() if isinstance(module, torch.nn.LSTM))
    layer.register_forward_hook(lambda *_: reduced.append(torch.is_autocast_enabled("cpu")))
    features = reader.features(facts(2)[0])
    for _ in range(2):
        reduced.clear()
        take_steps(
            reader, features, training_arguments({"max_steps": 1, "use_cpu": True}, str(tmp_path), 0, "", True), ""
        )
        assert set(reduced) == {True}
    reduced.clear()
    reader.model(**reader.collate(features))
    assert set(reduced) == {False}
