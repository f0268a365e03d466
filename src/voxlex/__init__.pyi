from .api.analysis import Analysis as Analysis
from .api.analysis import analyse as analyse
from .api.commands import chromatin as chromatin
from .api.commands import compare as compare
from .api.commands import inspect as inspect
from .api.commands import predict as predict
from .api.commands import profile as profile
from .api.commands import run as run
from .api.commands import screen as screen
from .api.commands import segment as segment
from .api.demo import demo as demo
from .api.describing import describe as describe
from .api.estimators import BagOfWords as BagOfWords
from .api.estimators import Classifier as Classifier
from .core.bag import Bag as Bag
from .core.errors import VoxlexError as VoxlexError
from .core.image import Image as Image
from .descriptors.betti import betti_curves as betti_curves
from .io.reading import read_image as read_image
from .io.tables import read_table as read_table
from .model.model import Model as Model
from .model.storage import load_model as load_model
from .model.storage import save_model as save_model
from .output.result import Result as Result

__version__: str
