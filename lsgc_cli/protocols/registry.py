"""The tasks that a config can name."""

from lsgc_cli.protocols.classification import Classification
from lsgc_cli.protocols.clustering import Clustering
from lsgc_cli.protocols.embedding import Embedding
from lsgc_cli.protocols.regression import Regression
from lsgc_cli.protocols.task import Task

TASKS: dict[str, type[Task]] = {
    "classification": Classification,
    "clustering": Clustering,
    "regression": Regression,
    "embedding": Embedding,
}
