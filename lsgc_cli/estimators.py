"""The public estimators, which the package exports on first use."""

from lsgc_cli.coding.base import Coder
from lsgc_cli.coding.lcc import LCC
from lsgc_cli.coding.llc import LLC
from lsgc_cli.coding.rsc import GraphSparseCoding
from lsgc_cli.coding.sac import SoftAssignment
from lsgc_cli.coding.sc import SparseCoding
from lsgc_cli.coding.vq import VectorQuantizer
from lsgc_cli.coding.walk import LSGC
from lsgc_cli.embedding.baselines import DAGDNE, DNE, MFA
from lsgc_cli.embedding.sdcr import SDCRDAGE
from lsgc_cli.labelling.audit import audit
from lsgc_cli.labelling.classifier import LSGCClassifier
from lsgc_cli.labelling.clustering import LSGCClustering
from lsgc_cli.labelling.regressor import LSGCRegressor
from lsgc_cli.labelling.suggestion import suggest
from lsgc_cli.labelling.tagger import LSGCTagger
