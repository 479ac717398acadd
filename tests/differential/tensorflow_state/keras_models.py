"""Keras 3 models and, where the package tf_keras is installed, Keras 2 ones."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec

import tensorflow as tf

from .functions import taking
from .recording import record_functions, record_signatures

OPTIMIZERS = {
    "SGD": {"momentum": 0.9, "nesterov": True},
    "Adam": {"amsgrad": True},
    "RMSprop": {"momentum": 0.5, "centered": True},
    "Adagrad": {},
    "Ftrl": {"l1_regularization_strength": 0.01},
}


def stateful_rnn(keras, layer, folder):
    recurrent = getattr(keras.layers, layer)(4, stateful=True, return_sequences=True)
    model = keras.Sequential([keras.Input([None, 3], 2), recurrent, keras.layers.Dense(2)])
    if keras.__name__ == "keras":
        model.export(str(folder), verbose=False, input_signature=[tf.TensorSpec([2, None, 3])])
        return record_signatures(folder, ["serving_default", "serve"] * 2)
    model.save(str(folder))
    return record_signatures(folder, ["serving_default"] * 4)


def owner_of(*objects):
    """A module that saves their variables, which Keras 3 wraps."""
    module = tf.Module()
    if type(objects[0]).__module__.startswith("tf_keras"):
        module.kept = objects
    else:
        module.kept = [variable.value for each in objects for variable in each.variables]
    return module


def dropout(keras, folder):
    layer = keras.layers.Dropout(0.5, seed=3)

    @taking(tf.TensorSpec([None, 8]))
    def noisy(x):
        return {"y": layer(x, training=True)}

    return record_functions(folder, owner_of(layer), {"noisy": noisy})


def training(keras, make_optimizer, folder):
    layers = keras.layers
    stack = [layers.Embedding(4, 3), layers.Flatten(), layers.Dense(4, "tanh")]
    stack += [layers.BatchNormalization(), layers.Dense(1)]
    model = keras.Sequential([keras.Input([2], dtype="int32"), *stack])
    optimizer = make_optimizer(0.05)
    ids = tf.TensorSpec([5, 2], tf.int32)

    @taking(ids, tf.TensorSpec([5, 1]))
    def train(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(x, training=True) - y) ** 2)
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return {"loss": loss}

    @taking(ids)
    def predict(x):
        return {"y": model(x)}

    train.get_concrete_function()
    functions = {"train": train, "serving_default": predict}
    return record_functions(folder, owner_of(model, optimizer), functions, rounds=3)


def convolutional_training(keras, folder):
    layers = keras.layers
    x = keras.Input([6, 6, 2])
    y = layers.BatchNormalization()(layers.Conv2D(3, 3, padding="same", use_bias=False)(x))
    y = layers.ReLU()(y)
    y = layers.Concatenate()([layers.MaxPooling2D()(y), layers.AveragePooling2D(2)(y)])
    model = keras.Model(x, layers.Dense(4, "softmax")(layers.GlobalAveragePooling2D()(y)))
    optimizer = keras.optimizers.Adam(0.01)

    @taking(tf.TensorSpec([None, 6, 6, 2]), tf.TensorSpec([], tf.int32))
    def train(x, label):
        with tf.GradientTape() as tape:
            labels = tf.fill(tf.shape(x)[:1], label)
            losses = keras.losses.sparse_categorical_crossentropy(labels, model(x, training=True))
            loss = tf.reduce_mean(losses)
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return {"loss": loss, "y": model(x)}

    train.get_concrete_function()
    return record_functions(folder, owner_of(model, optimizer), {"train": train}, rounds=2)


def recurrent_training(keras, folder):
    layers = keras.layers
    stack = [layers.Embedding(4, 3, mask_zero=True), layers.LSTM(2, return_sequences=True)]
    model = keras.Sequential([keras.Input([4], dtype="int32"), *stack, layers.GRU(2)])
    optimizer = keras.optimizers.SGD(0.5)

    @taking(tf.TensorSpec([None, 4], tf.int32))
    def train(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(x) - 1) ** 2)
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return {"loss": loss, "table": model.weights[0] * 1}

    train.get_concrete_function()
    return record_functions(folder, owner_of(model, optimizer), {"train": train}, rounds=2)


def seeded(keras, record, *arguments):
    def scenario(folder):
        keras.utils.set_random_seed(1)
        return record(keras, *arguments, folder)

    return scenario


def scenarios_of(package):
    keras = import_module(package)
    found = {layer: seeded(keras, stateful_rnn, layer) for layer in ("LSTM", "GRU", "SimpleRNN")}
    optimizers = keras.optimizers if package == "keras" else keras.optimizers.legacy
    for name, settings in OPTIMIZERS.items():
        found[name] = seeded(keras, training, partial(getattr(optimizers, name), **settings))
    found["convolutional"] = seeded(keras, convolutional_training)
    found["recurrent"] = seeded(keras, recurrent_training)
    if package == "keras":
        found["dropout"] = seeded(keras, dropout)
    return {f"{package}_{name}": scenario for name, scenario in found.items()}


SCENARIOS = scenarios_of("keras") | (scenarios_of("tf_keras") if find_spec("tf_keras") else {})
