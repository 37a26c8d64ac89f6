"""The optimizers that a config can name."""

from typing import Any

import keras
import tensorflow as tf

_LEAST_WIDTH = 16
_GAIN = 1.2  # a weight's typical step, over the rate
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 4


class FusedAdam(keras.optimizers.Adam):
    """Keras spends some twenty ops on a variable, which is a tenth of a small batch's step."""

    def update_step(
        self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor
    ) -> None:
        index = self._get_variable_index(variable)
        step = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


class Muon(FusedAdam):
    """Steps a wide kernel equally far in all its directions (Jordan et al., 2024).

    A few directions hold most of a small batch's gradient, and rarer patterns wait behind them.
    Biases and narrow kernels get Adam, whose state this keeps, at the same rate.
    """

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._precision = keras.config.dtype_policy().compute_dtype

    def update_step(
        self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor
    ) -> None:
        if len(variable.shape) < 2 or min(variable.shape[-2:]) < _LEAST_WIDTH:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        latest = self.beta_1 * momentum + gradient
        self.assign(momentum, latest)
        matrix = orthogonalised(tf.reshape(latest, (-1, variable.shape[-1])), self._precision)
        size = learning_rate * _GAIN * max(matrix.shape) ** 0.5
        self.assign_sub(variable, size * tf.reshape(matrix, variable.shape))


def orthogonalised(matrix: tf.Tensor, precision: str) -> tf.Tensor:
    """With its singular values moved to about 1, by Newton-Schulz iteration."""
    if matrix.shape[0] < matrix.shape[1]:
        return tf.transpose(orthogonalised(tf.transpose(matrix), precision))
    x = tf.cast(tf.math.l2_normalize(matrix, epsilon=1e-20), precision)
    first, third, fifth = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = tf.matmul(x, x, transpose_a=True)
        x @= first * tf.eye(x.shape[1], dtype=precision) + third * gram + fifth * (gram @ gram)
    return tf.cast(x, tf.float32)


OPTIMIZERS = {"adam": FusedAdam, "muon": Muon}
