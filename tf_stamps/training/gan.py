"""The train step that every stage shares."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_stamps.config import Config, Stage
from tf_stamps.data.streams import Batch
from tf_stamps.networks.building import build_generator, named_variables
from tf_stamps.networks.layers import SpectralConv
from tf_stamps.training.optimizers import OPTIMIZERS

Updates = list[tuple[keras.Variable, tf.Tensor]]

_AVERAGE_RAMP = 0.05  # the averaging half-life is at most this share of the steps so far
_PENALTY_INTERVAL = 4


@dataclass
class Losses:
    """One replica's estimates of the batch means. Their mean over the replicas is exact."""

    generator: tf.Tensor
    discriminator: tf.Tensor | None
    logs: dict[str, tf.Tensor]
    updates: Updates = field(default_factory=list)  # the same values on every replica


class Gan(keras.Model):
    """A generator with its helpers, a discriminator, and a running average of the generator.

    Both players are updated from one forward pass. A stage may also do without a discriminator.
    """

    discriminator: Any
    selection_margin = 0.0  # by which the distance between `descriptors` may rise in a sound run

    def __init__(self, config: Config, stage: Stage) -> None:
        super().__init__(name=f"{stage}_gan", autocast=False)
        self.settings = config.stage(stage)
        self.generator = build_generator(config, stage)
        self.average = build_generator(config, stage, "average")
        self.average.set_weights(self.generator.get_weights())
        self.sources: dict[str, keras.Model] = {
            name: build_generator(config, name, name) for name in config.sources(stage)
        }

    def losses_of(self, batch: Batch) -> Losses:
        raise NotImplementedError

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """Rows of pictures in -1..1, made by the averaged generator."""
        raise NotImplementedError

    def descriptors(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """A vector for each example as generated and as it really is, by a fixed measure.

        The stamp stages keep their best weights by it. The others keep their last.
        """
        raise NotImplementedError

    def calibrate(self, dataset: tf.data.Dataset, examples: int) -> None:
        """Set whatever starts from the data, before the first step of a new run."""

    def prepare(
        self,
        helpers: Sequence[keras.Layer],
        discriminator: keras.Model | None,
        optimizer: Callable[..., keras.Optimizer] | None = None,
    ) -> None:
        """Finish construction, given the built networks. Helpers learn with the generator."""
        self.helpers, self.discriminator = list(helpers), discriminator
        betas = self.settings.optimizer.beta_1, self.settings.optimizer.beta_2
        optimizer = optimizer or OPTIMIZERS[self.settings.optimizer.kind]
        self.optimizers = [optimizer(0.0, *betas) for _ in self.players()]
        for player, variables in zip(self.optimizers, self.players(), strict=True):
            player.build(variables)  # an unbuilt optimizer has no state to load into
        self.scale_learning_rates(1.0)
        self.built = True
        self.compile(optimizer=None, jit_compile=False)

    def players(self) -> list[list[keras.Variable]]:
        teams = [[self.generator, *self.helpers], *([critic] for critic in self._critics())]
        return [[v for network in team for v in network.trainable_variables] for team in teams]

    def _critics(self) -> list[keras.Model]:
        return [] if self.discriminator is None else [self.discriminator]

    def step_seed(self) -> tf.Tensor:
        """For what is random in a step, but the same for all its examples and replicas."""
        return tf.stack([tf.cast(self.optimizers[0].iterations, tf.int32), 0])

    def scale_learning_rates(self, scale: float) -> None:
        rates = self.settings.optimizer.generator_rate, self.settings.optimizer.discriminator_rate
        for optimizer, rate in zip(self.optimizers, rates, strict=False):
            optimizer.learning_rate = rate * scale

    @tf.autograph.experimental.do_not_convert  # nothing here branches on a tensor
    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        context = tf.distribute.get_replica_context()
        with tf.GradientTape(persistent=True) as tape:
            losses = self.losses_of(batch)
            # Optimizers sum gradients over the replicas; this is the one place that divides.
            totals = {"loss/generator": losses.generator}
            if losses.discriminator is not None:
                totals["loss/discriminator"] = losses.discriminator
            shares = [loss / context.num_replicas_in_sync for loss in totals.values()]
        gradients = [
            tape.gradient(share, [v.value for v in variables], unconnected_gradients="zero")
            for share, variables in zip(shares, self.players(), strict=True)
        ]
        for optimizer, *update in zip(self.optimizers, gradients, self.players(), strict=True):
            optimizer.apply(*update)
        variables, values = [v for v, _ in losses.updates], [v for _, v in losses.updates]
        context.merge_call(lambda _, values: self._after_update(variables, values), (values,))

        # Across machines, Keras reduces logs along their first axis.
        return {name: value[None] for name, value in (losses.logs | totals).items()}

    def _after_update(self, variables: Iterable[keras.Variable], values: Iterable[Any]) -> None:
        """Runs once for all replicas, so that their copies of this state cannot drift apart."""
        for variable, value in zip(variables, values, strict=True):
            variable.assign(self.distribute_strategy.experimental_local_results(value)[0])
        for layer in (layer for critic in self._critics() for layer in critic._flatten_layers()):
            if isinstance(layer, SpectralConv):
                layer.direction.assign(layer.next_direction())
        steps = tf.cast(self.optimizers[0].iterations, tf.float32)
        half_life = tf.minimum(steps * _AVERAGE_RAMP, self.settings.optimizer.average_half_life)
        moved = 1 - 0.5 ** (1 / tf.maximum(half_life, 1e-6))
        for average, latest in zip(self.average.weights, self.generator.weights, strict=True):
            average.assign(average + moved * (latest - average))

    def state(self) -> dict[str, keras.Variable]:
        """Everything that a checkpoint holds, by name."""
        networks = [self.generator, self.average, *self.helpers, *self._critics()]
        networks += self.sources.values()
        state = {
            f"{network.name}/{path}": variable
            for network in networks
            for path, variable in named_variables(network).items()
        }
        names = {id(variable): name for name, variable in state.items()}
        for index, (optimizer, variables) in enumerate(
            zip(self.optimizers, self.players(), strict=True)
        ):
            state[f"optimizer{index}/steps"] = optimizer.iterations
            for moment, slots in enumerate((optimizer._momentums, optimizer._velocities), 1):
                for variable, slot in zip(variables, slots, strict=True):
                    state[f"moment{moment}/{names[id(variable)]}"] = slot
        return state

    def snapshot(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(variable.numpy()) for name, variable in self.state().items()}

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """The networks are built already, and Keras's own attempt fails across machines."""


def means(**values: tf.Tensor) -> dict[str, tf.Tensor]:
    return {name: tf.reduce_mean(value) for name, value in values.items()}


def role_mean(values: tf.Tensor, has_role: tf.Tensor, share: float) -> tf.Tensor:
    """The mean over examples in a role that `share` of the global batch has.

    A replica may hold none of them, so it must not count its own.
    """
    return tf.reduce_mean(values * has_role) / share if share else tf.zeros(())


def only_for(has_role: tf.Tensor, loss: Callable[..., tf.Tensor], *inputs: tf.Tensor) -> tf.Tensor:
    """A costly loss, computed for the examples in a role and zero for the others."""
    # Convolutions fail on empty batches, so with nobody in the role one example stands in.
    chosen = (has_role > 0) | (tf.range(tf.size(has_role)) == tf.argmax(has_role, 0, tf.int32))
    rows = tf.where(chosen)
    values = loss(*(tf.gather_nd(tensor, rows) for tensor in inputs))
    return tf.scatter_nd(rows, values, tf.shape(has_role, tf.int64)) * has_role


def lazy_penalty(seed: tf.Tensor, loss: Callable[..., tf.Tensor], *inputs: tf.Tensor) -> tf.Tensor:
    """A costly loss's mean, estimated from every fourth example."""
    chosen = tf.cast(seed % _PENALTY_INTERVAL == 0, tf.float32)
    return role_mean(only_for(chosen, loss, *inputs), chosen, 1 / _PENALTY_INTERVAL)
