"""Timing a training step, and counting its arithmetic."""

import math
import time
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from benchmarks.measuring import median_ms


def timed_steps(step: Any, batches: Iterator[Any], count: int) -> tuple[float, float]:
    """The mean seconds of a step, and of the wait for its batch within that."""
    step(next(batches))
    start, waited = time.perf_counter(), 0.0
    for _ in range(count):
        asked = time.perf_counter()
        batch = next(batches)
        waited += time.perf_counter() - asked
        step(batch)
    return (time.perf_counter() - start) / count, waited / count


def operations(function: Any, unknown_batch: int) -> float:
    """In the convolutions and matrix products that a concrete function really runs."""
    graph = function.graph
    live, pending = set(), [tensor.op for tensor in graph.outputs] + list(graph.control_outputs)
    while pending:
        if (op := pending.pop()) not in live:
            live.add(op)
            pending += [*(tensor.op for tensor in op.inputs), *op.control_inputs]

    def size(tensor: tf.Tensor) -> int:
        return math.prod(side or unknown_batch for side in tensor.shape)

    def products(op: tf.Operation) -> int:
        match op.type:
            case "Conv2D":
                return size(op.outputs[0]) * math.prod(op.inputs[1].shape[:3])
            case "Conv2DBackpropInput":
                return size(op.inputs[2]) * math.prod(op.inputs[1].shape[:3])
            case "Conv2DBackpropFilter":
                return size(op.inputs[2]) * math.prod(op.outputs[0].shape[:3])
            case "MatMul":
                inner = op.inputs[0].shape[0 if op.get_attr("transpose_a") else 1]
                return size(op.outputs[0]) * (inner or unknown_batch)
        return 0

    return 2.0 * sum(map(products, live))


def convolution_rate(precision: str) -> float:
    """Operations a second, of one large 3x3 convolution: the best that this machine does."""
    x, kernel = (tf.ones(shape, precision) for shape in ((8, 64, 64, 256), (3, 3, 256, 256)))
    seconds = median_ms(lambda: tf.nn.conv2d(x, kernel, 1, "SAME")) / 1000
    return 2 * math.prod(x.shape) * math.prod(kernel.shape[:3]) / seconds
