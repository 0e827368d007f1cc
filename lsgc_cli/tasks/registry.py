"""The tasks that a config can name."""

from lsgc_cli.tasks.base import Task
from lsgc_cli.tasks.classification import Classification
from lsgc_cli.tasks.clustering import Clustering
from lsgc_cli.tasks.embedding import Embedding
from lsgc_cli.tasks.regression import Regression

TASKS: dict[str, type[Task]] = {
    "classification": Classification,
    "clustering": Clustering,
    "regression": Regression,
    "embedding": Embedding,
}
