from .core.bag import Bag as Bag
from .core.errors import VoxlexError as VoxlexError
from .core.image import Image as Image
from .descriptors.betti import betti_curves as betti_curves
from .io.reading import read_image as read_image
from .model.model import Model as Model
from .model.storage import load_model as load_model
from .model.storage import save_model as save_model
from .workflows.arrays import describe as describe
from .workflows.chromatin.command import chromatin as chromatin
from .workflows.compare import compare as compare
from .workflows.demo import demo as demo
from .workflows.estimators import BagOfWords as BagOfWords
from .workflows.estimators import Classifier as Classifier
from .workflows.inspect import inspect as inspect
from .workflows.predict import predict as predict
from .workflows.profile import profile as profile
from .workflows.result import Result as Result
from .workflows.run import run as run
from .workflows.screen.command import screen as screen
from .workflows.segment import segment as segment

__version__: str
