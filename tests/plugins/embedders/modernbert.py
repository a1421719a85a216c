"""Writes Granite's safetensors as ONNX, in seconds and without PyTorch: `modernbert.py REPOSITORY FOLDER`.

It knows one ModernBERT: bfloat16, no biases, SiLU. `make test-torch` holds it to PyTorch's vectors.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from huggingface_hub import hf_hub_download

LONGEST = 256

GRAPH = """
<ir_version: 10, opset_import: ["": 20]>
model (int64[texts, tokens] input_ids, int64[texts, tokens] attention_mask)
    => (float[texts, tokens, {width}] last_hidden_state)
<int64[1] zero = {{0}}, int64[2] zeros = {{0, 0}}, int64[2] middle = {{1, 2}}, float far = {{-1e9}},
 int64[4] by_head = {{0, 0, -1, {head}}}, int64[3] by_token = {{0, 0, -1}}, float scale = {{{scale}}}>
{{
    count = Shape <start = 1> (input_ids)
    square = Concat <axis = 0> (count, count)
    local_window = Slice (window, zeros, square)
    is_text = Cast <to = 9> (attention_mask)
    is_padding = Not (is_text)
    padding = Cast <to = 1> (is_padding)
    keys = Unsqueeze (padding, middle)
    global_mask = Mul (keys, far)
    local_mask = Add (global_mask, local_window)
    global_cos = Slice (global_cosines, zero, count)
    global_sin = Slice (global_sines, zero, count)
    local_cos = Slice (local_cosines, zero, count)
    local_sin = Slice (local_sines, zero, count)
    rows = Gather (embeddings_tok_embeddings, input_ids)
    words = Cast <to = 1> (rows)
    layers_0_in = LayerNormalization (words, embeddings_norm)
    {layers}
    last_hidden_state = LayerNormalization (layers_{depth}_in, final_norm)
}}
"""

LAYER = """
    {n}_normed = {norm}
    {n}_qkv = MatMul ({n}_normed, {n}_attn_Wqkv)
    {n}_split = Reshape ({n}_qkv, by_head)
    {n}_heads = Transpose <perm = [0, 2, 1, 3]> ({n}_split)
    {n}_q, {n}_k, {n}_v = Split <axis = 1, num_outputs = 3> ({n}_heads)
    {rotations}
    {n}_keys = Transpose <perm = [0, 1, 3, 2]> ({n}_k_rotated)
    {n}_dots = MatMul ({n}_q_rotated, {n}_keys)
    {n}_scaled = Mul ({n}_dots, scale)
    {n}_masked = Add ({n}_scaled, {reach}_mask)
    {n}_shares = Softmax ({n}_masked)
    {n}_read = MatMul ({n}_shares, {n}_v)
    {n}_back = Transpose <perm = [0, 2, 1, 3]> ({n}_read)
    {n}_joined = Reshape ({n}_back, by_token)
    {n}_attended = MatMul ({n}_joined, {n}_attn_Wo)
    {n}_half = Add ({n}_in, {n}_attended)
    {n}_again = LayerNormalization ({n}_half, {n}_mlp_norm)
    {n}_wide = MatMul ({n}_again, {n}_mlp_Wi)
    {n}_value, {n}_gate = Split <axis = -1, num_outputs = 2> ({n}_wide)
    {n}_sigmoid = Sigmoid ({n}_value)
    {n}_silu = Mul ({n}_value, {n}_sigmoid)
    {n}_gated = Mul ({n}_silu, {n}_gate)
    {n}_narrow = MatMul ({n}_gated, {n}_mlp_Wo)
    {next}_in = Add ({n}_half, {n}_narrow)
"""

ROTATION = """
    {x}_swapped = MatMul ({x}, swap)
    {x}_cos = Mul ({x}, {reach}_cos)
    {x}_sin = Mul ({x}_swapped, {reach}_sin)
    {x}_rotated = Add ({x}_cos, {x}_sin)
"""


def write(repository: str, folder: Path) -> None:
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        source = Path(hf_hub_download(repository, name)).parent
    config = json.loads((source / "config.json").read_bytes())
    width, depth = config["hidden_size"], config["num_hidden_layers"]
    head = width // config["num_attention_heads"]
    layers = "".join(_layer(at, config["global_attn_every_n_layers"]) for at in range(depth))
    model = onnx.parser.parse_model(
        GRAPH.format(width=width, depth=depth, head=head, scale=head**-0.5, layers=layers)
    )
    for name, array in (_weights(source / "model.safetensors") | _positions(config, head)).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, folder / "model.onnx")
    shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")


def _layer(at: int, global_every: int) -> str:
    n, reach = f"layers_{at}", "local" if at % global_every else "global"
    norm = f"LayerNormalization ({n}_in, {n}_attn_norm)" if at else f"Identity ({n}_in)"
    rotations = "".join(ROTATION.format(x=f"{n}_{x}", reach=reach) for x in "qk")
    return LAYER.format(n=n, next=f"layers_{at + 1}", reach=reach, norm=norm, rotations=rotations)


def _weights(file: Path) -> dict[str, np.ndarray]:
    """The table of words stays in bfloat16, which halves the file."""
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        data = memoryview(stream.read())
    header.pop("__metadata__", None)
    bfloat16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
    weights = {}
    for key, tensor in header.items():
        array = np.frombuffer(data[slice(*tensor["data_offsets"])], bfloat16).reshape(tensor["shape"])
        name = key.removesuffix(".weight").replace(".", "_")
        weights[name] = array if "tok_embeddings" in name else array.astype(np.float32).T
    return weights


def _positions(config: dict, head: int) -> dict[str, np.ndarray]:
    places = np.arange(LONGEST)
    tables = {
        "window": -1e9 * (abs(places[:, None] - places) > config["local_attention"] // 2),
        "swap": np.eye(head, k=head // 2) - np.eye(head, k=-head // 2),
    }
    for reach in ("global", "local"):
        rates = config[f"{reach}_rope_theta"] ** (-np.arange(0, head, 2) / head)
        angles = np.tile(np.outer(places, rates), 2)
        tables |= {f"{reach}_cosines": np.cos(angles), f"{reach}_sines": np.sin(angles)}
    return {name: table.astype(np.float32) for name, table in tables.items()}


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
