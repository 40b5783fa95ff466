"""The method, computed the plain way with transformers. It shares no code with the engine."""

from contextlib import contextmanager
from functools import cache

import torch
from transformers import AutoModelForCausalLM


@cache
def reference(name):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
    return model.eval().requires_grad_(False)


@contextmanager
def hooked(model, layer, change):
    handle = model.model.layers[layer].register_forward_hook(lambda module, inputs, output: change(output))
    try:
        yield
    finally:
        handle.remove()


def layer_output(model, tokens, layer):
    seen = []
    with hooked(model, layer, seen.append):
        model.model(torch.tensor([tokens]))
    return seen[0][0]


def steered_logits(model, tokens, layer, steer):
    with hooked(model, layer, lambda output: output + steer):
        return model(torch.tensor([tokens])).logits[0]


def reading(model, frame, thought, layer):
    h = layer_output(model, [*frame, *thought], layer)[len(frame) + 3 :]
    norms = h.norm(dim=1)
    return h[norms <= 4 * norms.quantile(0.5)].mean(0)


def planted(model, question, states, trace_layer):
    marks = list(question.marks)
    scale = 0.5 * layer_output(model, question.tokens, trace_layer)[marks].norm(dim=1).quantile(0.5)

    def plant(output):
        output = output.clone()
        output[0, marks] += scale * states
        return output

    return hooked(model, trace_layer, plant)


def reflection(model, question, states, trace_layer, layer):
    """h − h₀."""
    plain = layer_output(model, question.tokens, layer)
    with planted(model, question, states, trace_layer):
        return (layer_output(model, question.tokens, layer) - plain)[list(question.words)].mean(0)


def spoken(model, question, states, trace_layer, allowed, count):
    tokens = list(question.tokens)
    with planted(model, question, states, trace_layer):
        for _ in range(count):
            logits = model(torch.tensor([tokens])).logits[0, -1]
            tokens.append(int(logits.masked_fill(~torch.tensor(allowed), -torch.inf).argmax()))
    return tokens[-count:]


def lens_rows(model, tokens, layer, rows):
    """The definition, a pair of positions at a time."""
    seen, valid = [], range(16, len(tokens) - 1)
    with (
        hooked(model, layer, lambda output: seen.append(output.requires_grad_())),
        hooked(model, len(model.model.layers) - 1, seen.append),
    ):
        model.model(torch.tensor([tokens]))
    h, last = seen
    total = torch.zeros(len(rows), h.shape[-1])
    for index, row in enumerate(rows):
        for later in valid:
            (gradient,) = torch.autograd.grad(last[0, later, row], h, retain_graph=True)
            total[index] += sum(gradient[0, earlier] for earlier in valid if earlier <= later)
    return total / len(valid)
