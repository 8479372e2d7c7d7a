"""Put your own sampler through the checks: here, collapsed Gibbs for LDA in plain NumPy."""

import jax
import numpy as np

from tagtopics.validation import Custom, table, validate


def init(key, problem):
    return {"word_topics": jax.random.randint(key, problem["words"].shape, 0, problem["n_topics"])}


def step(key, state, problem):
    z, image, word = np.array(state["word_topics"]), problem["image_of_word"], problem["words"]
    n_topics, alpha, beta = problem["n_topics"], problem["alpha"], problem["beta"]
    by_image, by_word = np.zeros((problem["n_images"], n_topics)), np.zeros((problem["n_words"], n_topics))
    np.add.at(by_image, (image, z), 1)
    np.add.at(by_word, (word, z), 1)
    for i, uniform in enumerate(np.asarray(jax.random.uniform(key, z.shape))):
        by_image[image[i], z[i]] -= 1
        by_word[word[i], z[i]] -= 1
        weights = (by_image[image[i]] + alpha) * (by_word[word[i]] + beta) / (by_word + beta).sum(0)
        z[i] = np.searchsorted(weights.cumsum(), uniform * weights.sum())
        by_image[image[i], z[i]] += 1
        by_word[word[i], z[i]] += 1
    return {"word_topics": z}


if __name__ == "__main__":
    print(table(validate("lda", Custom(init, step), checks=["enumeration", "geweke"])))
