"""What a loaded model is asked to do. Each runtime carries its own state from step to step."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

Arrays = dict[str, npt.NDArray[Any]]
Step = Callable[[Arrays], Arrays]
"""One run, from inputs to outputs."""
Session = Callable[[Step], None]


def each_of(*cases: Arrays) -> Session:
    def session(step: Step) -> None:
        for inputs in cases:
            step(inputs)

    return session


def noise(*shape: int, name: str = "input") -> Arrays:
    return {name: np.random.default_rng(0).standard_normal(shape, dtype=np.float32)}


def bert_tokens(*lengths: int) -> Arrays:
    """One sentence of each length, padded to the longest."""
    start_token, end_token, words = 101, 102, (1000, 30000)
    generator = np.random.default_rng(lengths)
    ids = np.zeros((len(lengths), max(lengths)), np.int64)
    for row, length in zip(ids, lengths, strict=True):
        row[:length] = [start_token, *generator.integers(*words, size=length - 2), end_token]
    return {
        "input_ids": ids,
        "attention_mask": (ids != 0).astype(np.int64),
        "token_type_ids": np.zeros_like(ids),
    }


def gpt2_inputs(ids: list[int], cache: Arrays) -> Arrays:
    past = next(iter(cache.values())).shape[2]
    return {
        "input_ids": np.array([ids], np.int64),
        "attention_mask": np.ones((1, past + len(ids)), np.int64),
        "position_ids": np.arange(past, past + len(ids), dtype=np.int64)[None],
        **cache,
    }


def gpt2_cache(length: int) -> Arrays:
    names = [f"past.{layer}.{part}" for layer in range(6) for part in ("key", "value")]
    return dict(zip(names, noise(len(names), 1, 12, length, 64)["input"], strict=True))


def gpt2_token(cached: int) -> Arrays:
    fox = 21831
    return gpt2_inputs([fox], gpt2_cache(cached))


def gpt2_prompt() -> Arrays:
    the_quick_brown_fox = [464, 2068, 7586, 21831]
    return gpt2_inputs(the_quick_brown_fox, gpt2_cache(0))


def generate_32_tokens(step: Step) -> None:
    inputs = gpt2_prompt()
    for _ in range(32):
        outputs = step(inputs)
        names = [name for name in inputs if name.startswith("past.")]
        cache = {name: outputs[name.replace("past", "present")] for name in names}
        inputs = gpt2_inputs([int(outputs["logits"][0, -1].argmax())], cache)


def whisper_tokens(batch: int, length: int, frames: int) -> Arrays:
    transcribe_english = [50258, 50259, 50359, 50363]
    words = np.random.default_rng(0).integers(300, 20000, (batch, length))
    ids = np.hstack([np.tile(transcribe_english, (batch, 1)), words])[:, :length]
    return {"input_ids": ids, **noise(batch, frames, 384, name="states")}


def vowel(rate: int) -> npt.NDArray[np.float32]:
    """A second of faint noise, whose middle holds a sung 'ah' that is taken for speech."""
    time = np.arange(rate) / rate
    phase = 2 * np.pi * np.cumsum(130 + 25 * np.sin(2 * np.pi * 2 * time)) / rate
    sound = np.zeros(rate)
    for harmonic in range(1, 25):
        gain = sum(1 / (1 + ((130 * harmonic - peak) / 90) ** 2) for peak in (730, 1090, 2440))
        sound += gain / harmonic * np.sin(harmonic * phase)
    envelope = np.clip(-np.cos(2 * np.pi * time), 0, None)
    return np.asarray(sound * envelope + noise(rate)["input"] / 1000, np.float32)


def spectrogram(*durations: int) -> Arrays:
    """Log-mel features on Whisper's scale, for so many seconds of vowels padded to 30."""
    corners = 700 * ((1 + 8000 / 700) ** np.linspace(0, 1, 82) - 1)
    frequencies = np.fft.rfftfreq(400, 1 / 16000)
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    filters = np.array([np.interp(frequencies, t, [0, 2 / (t[2] - t[0]), 0]) for t in triangles])
    features = []
    for seconds in durations:
        sound = np.pad(np.tile(vowel(16000), seconds), (200, (30 - seconds) * 16000 + 199))
        frames = np.lib.stride_tricks.sliding_window_view(sound, 400)[::160] * np.hanning(400)
        levels = np.log10(np.maximum(filters @ np.abs(np.fft.rfft(frames)).T ** 2, 1e-10))
        features.append((np.maximum(levels, levels.max() - 8) + 4) / 4)
    return {"input_features": np.array(features, np.float32)}


def speech_chunks(rate: int) -> list[Arrays]:
    """Silero takes 32 ms at a time, after the 4 ms before them."""
    size, context = rate * 32 // 1000, rate * 4 // 1000
    windows = np.lib.stride_tricks.sliding_window_view(vowel(rate), context + size)[::size]
    state = np.zeros((2, 1, 128), np.float32)
    return [{"input": row[None], "state": state, "sr": np.array(rate)} for row in windows]


def detect_speech(step: Step) -> None:
    for rate in (16000, 8000):
        carried: Arrays = {}
        for chunk in speech_chunks(rate):
            carried = {"state": step(chunk | carried)["stateN"]}


def padded_texts(*lengths: int, token_types: bool = True) -> Arrays:
    """Sentences of these lengths, padded to 256 tokens as some embedding libraries do."""
    return {
        name: np.pad(values, [(0, 0), (0, 256 - max(lengths))])
        for name, values in bert_tokens(*lengths).items()
        if token_types or name != "token_type_ids"
    }


def t5_tokens(batch: int, length: int, written: int) -> Arrays:
    """Each sentence of a batch is a token shorter than the one before."""
    words = np.random.default_rng(0).integers(100, 20000, (batch, length + written))
    mask = (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int64)
    words[:, length] = 0  # the token that starts an answer
    return {
        "input_ids": words[:, :length] * mask,
        "attention_mask": mask,
        "decoder_input_ids": words[:, length:].copy(),
    }


def speech(batch: int, seconds: int) -> Arrays:
    sound = np.tile(vowel(16000), (batch, seconds))
    return {"input": sound / sound.std()}


def piper_phonemes(count: int) -> Arrays:
    """Both of its noises are scaled to 0, so that its result can be compared."""
    start, end = 1, 2
    ids = np.zeros((1, 2 * count + 3), np.int64)
    ids[0, ::2] = [start, *np.random.default_rng(0).integers(14, 39, count), end]
    scales = np.array([0, 1, 0], np.float32)
    return {"input": ids, "input_lengths": np.array([ids.size]), "scales": scales}


def kokoro_phonemes(count: int) -> Arrays:
    """In a neutral voice, since the published voices are in files of their own."""
    ids = np.pad(np.random.default_rng(0).integers(43, 69, count), 1)
    style = np.zeros((1, 256), np.float32)
    return {"input_ids": ids[None], "style": style, "speed": np.ones(1, np.float32)}


def printed_page(batch: int, height: int, width: int) -> Arrays:
    """Lines of letter-like marks, black on white, as PP-OCR takes them."""
    dots = np.random.default_rng(0).random((batch, 1, height // 4, width // 4)) < 0.5
    dots &= np.isin(np.arange(height // 4) % 12, range(3, 9))[:, None]
    dots &= np.arange(width // 4) % 5 != 0
    return {"x": np.kron(1 - 2 * dots, np.ones((1, 3, 4, 4))).astype(np.float32)}


def file_bytes(batch: int) -> Arrays:
    """What magika reads of a file of comma-separated numbers."""
    rows = np.random.default_rng(0).integers(0, 1000, (batch * 200, 6))
    text = "\n".join(",".join(map(str, row)) for row in rows).encode()
    return {
        "bytes": np.frombuffer(text, np.uint8, batch * 2048).reshape(batch, -1).astype(np.int32)
    }
