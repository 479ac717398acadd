"""The networks that take text, sound or other sequences. Needs PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from network import Axes, Network

TOKEN_AXES = {0: "batch", 1: "length"}


def tokens(length: int) -> Any:
    return torch.ones(2, length, dtype=torch.int64)


def sentences(*names: str) -> dict[str, tuple[Any, Axes]]:
    inputs = {name: (tokens(9), TOKEN_AXES) for name in ("input_ids", "attention_mask", *names)}
    inputs["attention_mask"][0][0, -1] = 0  # or tracing may leave the mask out
    return inputs


def bert() -> Network:
    layers = transformers.BertModel.from_pretrained("google-bert/bert-base-uncased")
    inputs = sentences("token_type_ids")

    def forward(*values: Any) -> Any:
        return layers(**dict(zip(inputs, values, strict=True))).to_tuple()

    return Network(layers, inputs, ["last_hidden_state", "pooler_output"], forward)


def text_classifier() -> Network:
    layers = transformers.AutoModelForSequenceClassification.from_pretrained(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    )
    return Network(layers, sentences(), ["logits"], lambda ids, mask: layers(ids, mask).logits)


def embedder() -> Network:
    """The mean of the states of a sentence's own tokens, scaled to length 1."""
    layers = transformers.BertModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L12-v2", add_pooling_layer=False
    )

    def forward(ids: Any, mask: Any, types: Any) -> Any:
        states = layers(ids, attention_mask=mask, token_type_ids=types).last_hidden_state
        weights = mask.unsqueeze(-1).expand(states.size()).float()
        mean = (states * weights).sum(1) / weights.sum(1).clamp(min=1e-9)
        return torch.nn.functional.normalize(mean, dim=1)

    return Network(layers, sentences("token_type_ids"), ["embedding"], forward)


def t5() -> Network:
    """The encoder and the decoder in one graph."""
    layers = transformers.T5ForConditionalGeneration.from_pretrained("google-t5/t5-small")
    inputs = sentences() | {"decoder_input_ids": (tokens(4), {0: "batch", 1: "written"})}

    def forward(ids: Any, mask: Any, written: Any) -> Any:
        return layers(ids, attention_mask=mask, decoder_input_ids=written, use_cache=False).logits

    return Network(layers, inputs, ["logits"], forward)


def distilgpt2() -> Network:
    layers = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    cached = [f"{layer}.{part}" for layer in range(6) for part in ("key", "value")]
    inputs = {
        "input_ids": (tokens(3), TOKEN_AXES),
        "attention_mask": (tokens(8), {0: "batch", 1: "past + length"}),
        "position_ids": (tokens(3), TOKEN_AXES),
    }
    inputs["attention_mask"][0][0, 0] = 0
    for name in cached:
        inputs[f"past.{name}"] = (torch.zeros(2, 12, 5, 64), {0: "batch", 2: "past"})

    def forward(ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        result = layers(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        present = [part for layer in cache.layers for part in (layer.keys, layer.values)]
        return result.logits, *present

    return Network(layers, inputs, ["logits", *(f"present.{name}" for name in cached)], forward)


def whisper() -> Any:
    return transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")


def whisper_encoder() -> Network:
    layers = whisper().model.encoder
    inputs = {"input_features": (torch.zeros(2, 80, 3000), {0: "batch"})}
    return Network(layers, inputs, ["states"], lambda mel: layers(mel).last_hidden_state)


def whisper_decoder() -> Network:
    layers = whisper()
    inputs = {
        "input_ids": (tokens(4), TOKEN_AXES),
        "states": (torch.zeros(2, 1500, 384), {0: "batch", 1: "frames"}),
    }

    def forward(ids: Any, states: Any) -> Any:
        decoded = layers.model.decoder(ids, encoder_hidden_states=states, use_cache=False)
        return layers.proj_out(decoded.last_hidden_state)

    return Network(layers, inputs, ["logits"], forward)


def wav2vec2() -> Network:
    layers = transformers.Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    inputs = {"input": (torch.randn(2, 4000), {0: "batch", 1: "samples"})}
    return Network(layers, inputs, ["logits"], lambda sound: layers(sound).logits)


def lstm() -> Network:
    layers = torch.nn.LSTM(128, 256, num_layers=2, batch_first=True)

    def forward(sequence: Any) -> Any:
        output, (hidden, cell) = layers(sequence)
        return output, hidden, cell

    inputs = {"input": (torch.zeros(2, 5, 128), TOKEN_AXES)}
    return Network(layers, inputs, ["output", "hidden", "cell"], forward)


SEQUENCE_NETWORKS: dict[str, Callable[[], Network]] = {
    network.__name__: network
    for network in (
        bert,
        text_classifier,
        embedder,
        t5,
        distilgpt2,
        whisper_encoder,
        whisper_decoder,
        wav2vec2,
        lstm,
    )
}
