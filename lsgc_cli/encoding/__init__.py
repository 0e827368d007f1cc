"""Turning a table of mixed columns into rows of numeric features.

Each kind of column knows how to encode itself; see `lsgc_cli.columns`. This package joins them:

- `table`: `TableEncoder`, the transformer for a whole table.
- `blocks`: `Block`, a matrix of features together with their kind.
- `joining`: how the features of several columns become one block.

The other modules embed texts and pictures with a pretrained model:

- `embedded`: a column whose features come from such a model.
- `pretrained`: `embed`, which looks vectors up and computes the missing ones.
- `vector_cache`: the vectors on disk.
- `models`: the interface of a model, which `text_model` and `picture_model` implement.
- `inference`: running batches on several threads.
- `precision`: the choice between float32 and bfloat16.
"""

from lsgc_cli.encoding.table import TableEncoder

__all__ = ["TableEncoder"]
