import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_stamps.training.optimizers import FusedAdam, Muon


def step_of(optimizer, gradients):
    variable = keras.Variable(np.zeros_like(gradients[0]))
    optimizer.build([variable])
    apply = tf.function(lambda gradient: optimizer.apply([gradient], [variable]), autograph=False)
    for gradient in gradients:
        before = variable.numpy()
        apply(gradient)
    return before - variable.numpy()


@pytest.mark.parametrize("optimizer", [FusedAdam, Muon])
def test_narrow_kernels_get_keras_s_adam(optimizer):
    gradients = np.random.default_rng(0).standard_normal((3, 20, 4), np.float32)
    ours, plain = (step_of(k(0.1, 0.5, 0.9), gradients) for k in (optimizer, keras.optimizers.Adam))
    np.testing.assert_allclose(ours, plain, atol=1e-5)


@pytest.mark.parametrize("shape", [(2, 2, 16, 16), (16, 64)])
def test_muon_steps_about_equally_along_strong_and_faint_directions(shape):
    noise = np.random.default_rng(0).standard_normal(shape, np.float32).reshape(-1, shape[-1])
    left, _, right = np.linalg.svd(noise, full_matrices=False)
    gradient = (left * np.geomspace(1, 0.03, 16, dtype="f4") @ right).reshape(shape)
    # The last gradient is zero, so the whole step comes from the momentum.
    step = step_of(Muon(0.01, 0.7, 0.99), [gradient, 0 * gradient]).reshape(noise.shape)
    lengths = np.diag(left.T @ step @ right.T)
    assert lengths.min() > 0.5 * lengths.max()
    assert step.std() == pytest.approx(0.01, rel=0.3)
