"""Gets models from Hugging Face by name, and converts the publishers' own weights without PyTorch."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open


def voice(name: str) -> Path:
    """Returns the folder that holds a Piper voice, such as en_US-john-medium."""
    locale, speaker, quality = name.split("-")
    path = f"{locale[:2]}/{locale}/{speaker}/{quality}/{name}.onnx"
    hf_hub_download("rhasspy/piper-voices", path + ".json")
    return Path(hf_hub_download("rhasspy/piper-voices", path)).parent


def language_model(name: str, cache: Path) -> Path:
    """Returns a GGUF file. `name` is one on disk, OWNER/REPO/FILE.gguf, or a SmolLM2 repository."""
    if Path(name).is_file():
        return Path(name)
    if name.endswith(".gguf"):
        owner, repo, file = name.split("/", 2)
        return Path(hf_hub_download(f"{owner}/{repo}", file))
    return _converted(name, cache, _write_gguf) / "model.gguf"


def whisper(name: str, cache: Path) -> Path:
    """Returns a folder that faster-whisper can load. `name` is one of OpenAI's, such as openai/whisper-base."""
    return _converted(name, cache, _write_ctranslate2)


def _converted(repo: str, cache: Path, write: Callable[[str, Path], None]) -> Path:
    folder = cache / repo.replace("/", "--")
    if not folder.exists():
        print(f"Converting {repo}", flush=True)
        partial = folder.with_name(folder.name + ".partial")
        partial.mkdir(parents=True, exist_ok=True)
        write(repo, partial)
        partial.rename(folder)
    return folder


def _json(repo: str, file: str) -> Any:
    return json.loads(Path(hf_hub_download(repo, file)).read_text(encoding="utf-8"))


def _weights(repo: str) -> Callable[[str], Any]:
    file = safe_open(hf_hub_download(repo, "model.safetensors"), "numpy")
    return lambda name: file.get_tensor(name).astype(np.float32)


_LLAMA_LAYER = {
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}
_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def _write_gguf(repo: str, folder: Path) -> None:
    if "SmolLM2" not in repo:
        raise SystemExit(f"Only SmolLM2 is converted here. Name a GGUF file of {repo} as OWNER/REPO/FILE.gguf.")
    config, tokenizer, weight = _json(repo, "config.json"), _json(repo, "tokenizer.json"), _weights(repo)
    out = gguf.GGUFWriter(folder / "model.gguf", "llama")
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(_json(repo, "tokenizer_config.json")["chat_template"])

    def add(name: str, source: str) -> None:
        tensor = weight(f"model.{source}.weight")
        if name.endswith(("attn_q", "attn_k")):
            # llama.cpp rotates neighbouring rows, where Transformers rotates the two halves of a head.
            half = config["hidden_size"] // config["num_attention_heads"] // 2
            tensor = tensor.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        if tensor.ndim == 1:
            out.add_tensor(f"{name}.weight", tensor)
        else:
            out.add_tensor(f"{name}.weight", gguf.quantize(tensor, _QUANTIZATION), raw_dtype=_QUANTIZATION)

    add("token_embd", "embed_tokens")
    add("output_norm", "norm")
    for i in range(config["num_hidden_layers"]):
        for name, source in _LLAMA_LAYER.items():
            add(f"blk.{i}.{name}", f"layers.{i}.{source}")
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def _write_ctranslate2(repo: str, folder: Path) -> None:
    from ctranslate2.specs import WhisperSpec

    config, generation, weight = _json(repo, "config.json"), _json(repo, "generation_config.json"), _weights(repo)
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )

    def norm(to: Any, name: str) -> None:
        to.gamma, to.beta = weight(f"{name}.weight"), weight(f"{name}.bias")

    def linear(to: Any, *names: str) -> None:
        """Joins layers into one. Whisper's keys have no bias."""
        weights = [weight(f"{name}.weight") for name in names]
        to.weight = np.concatenate(weights)
        zeros = np.zeros(len(weights[0]), np.float32)
        to.bias = np.concatenate([zeros if name.endswith("k_proj") else weight(f"{name}.bias") for name in names])

    def attention(to: Any, name: str, *groups: str) -> None:
        norm(to.layer_norm, f"{name}_layer_norm")
        for layer, group in zip(to.linear, groups, strict=True):
            linear(layer, *(f"{name}.{part}_proj" for part in group.split()))

    for side, name in (spec.encoder, "model.encoder"), (spec.decoder, "model.decoder"):
        side.position_encodings.encodings = weight(f"{name}.embed_positions.weight")
        norm(side.layer_norm, f"{name}.layer_norm")
        for i, layer in enumerate(side.layer):
            at = f"{name}.layers.{i}"
            attention(layer.self_attention, f"{at}.self_attn", "q k v", "out")
            if side is spec.decoder:
                attention(layer.attention, f"{at}.encoder_attn", "q", "k v", "out")
            norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{at}.fc1")
            linear(layer.ffn.linear_1, f"{at}.fc2")
    linear(spec.encoder.conv1, "model.encoder.conv1")
    linear(spec.encoder.conv2, "model.encoder.conv2")
    spec.decoder.embeddings.weight = weight("model.decoder.embed_tokens.weight")
    spec.decoder.projection.weight = weight("model.decoder.embed_tokens.weight")

    tokenizer = _json(repo, "tokenizer.json")
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    tokens += [f"<|{i * 0.02:.2f}|>" for i in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))
    shutil.copyfile(hf_hub_download(repo, "tokenizer.json"), folder / "tokenizer.json")
