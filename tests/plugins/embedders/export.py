"""Exports a model's safetensors as the ONNX files that its publisher offers: `export.py REPOSITORY FOLDER`.

It runs in the venv of `make test-torch`.
"""

import shutil
import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModel


class States(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state


def export(repository: str, folder: Path) -> None:
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        source = Path(hf_hub_download(repository, name)).parent
    model = AutoModel.from_pretrained(source, dtype=torch.float32, attn_implementation="eager")
    ids = torch.full((2, 200), 1000)
    mask = torch.ones_like(ids)
    mask[1, 150:] = 0  # with no padding, the trace would leave the mask out
    names = ["input_ids", "attention_mask", "last_hidden_state"]
    floats = folder / "onnx/model.onnx"
    floats.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        States(model).eval(),
        (ids, mask),
        floats,
        input_names=names[:2],
        output_names=names[2:],
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    # Optimum's recipe "avx2", after which the publishers name the file.
    quantize_dynamic(
        floats, floats.with_name("model_quint8_avx2.onnx"), per_channel=True, weight_type=QuantType.QUInt8
    )
    shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
