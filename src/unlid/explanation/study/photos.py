"""What a study stores of a photo's explanation: its figures, and what its regions look like."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.resources import files

import numpy as np
import torch
from PIL import Image
from threadpoolctl import ThreadpoolController
from torch import Tensor

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.explanation.core.engine import Steps
from unlid.explanation.image.explain import ImageExplainer
from unlid.explanation.image.grids import rms_normalised, scaled_grid
from unlid.explanation.image.hypercolumns import pooled
from unlid.explanation.image.layers import STAND_IN_NOTE, LayerChoice, stand_in
from unlid.explanation.image.perturbation import Perturber
from unlid.explanation.image.regions import WORKING_SIDE
from unlid.explanation.image.result import ImageExplanation
from unlid.explanation.study.explainer import BatchExplainer, Row, shared_columns
from unlid.explanation.study.findings.table import StudyTable
from unlid.explanation.study.items import Item, UnsteadyError, worded
from unlid.explanation.study.result import ShortcutSearch
from unlid.explanation.study.shards import VECTOR_SIZE
from unlid.explanation.study.shortcuts.search import find_shortcuts
from unlid.explanation.study.shortcuts.trials import Trials
from unlid.explanation.task import ExplainTask
from unlid.files.images import encode_image, read_image
from unlid.models.image.preprocessing import Frame
from unlid.threads import in_threads

_THUMBNAIL = (192, 192)


class PhotoBatches(BatchExplainer):
    """Runs an `ImageExplainer` on a few photos at a time."""

    medium = "photos"

    def __init__(self, task: ExplainTask, size: tuple[int, int] | None = None) -> None:
        self._explainer, choice = ImageExplainer(task), LayerChoice(None, paper=False)
        self.runner = runner = self._explainer.runner
        photo = read_image(str(files("unlid") / "data" / "coffee.png"))
        sample = runner.preprocessing.frame(photo.resize(size or photo.size))
        if not runner.predict(sample, choice).maps:
            stand_in(sample.picture, choice, runner.options.device)  # It may be missing.
            self.notes = (STAND_IN_NOTE,)
        self.together = max(2, runner.batch_size(sample) // 3)

    def predict(self, item: Item) -> Floats:
        return np.asarray(self._explainer.runner.outputs(self._frame(item).inputs[None])[0])

    def shortcuts(self, table: StudyTable, shown: Sequence[int]) -> ShortcutSearch:
        return find_shortcuts(
            Trials(self._explainer.runner, table.items, table.labels), table.answers, shown
        )

    def _frame(self, item: Item) -> Frame:
        return self._explainer.runner.preprocessing.frame(item.photo())

    def _load(self, items: Iterator[Item]) -> Iterator[Frame | InputError]:
        """Photos are decoded a few ahead of the model."""

        def decode(item: Item) -> Frame | InputError:
            try:
                return self._frame(item)
            except UnsteadyError:
                raise
            except InputError as error:
                return InputError(worded(error, item.content))

        threads = min(8, 1 + torch.get_num_threads() // 4)
        return in_threads(decode, items, threads, 2 * self.together, _use_one_core)

    def _row(self, content: Frame) -> Steps[Row]:
        result, maps = yield from self._explainer.explain(content.picture, content, "")
        masks = np.array([region.mask for region in result.features])
        thumbnail, ranks = result.image.copy(), Image.fromarray(masks.argmax(0).astype(np.uint8))
        thumbnail.thumbnail(_THUMBNAIL)
        ranks.thumbnail(_THUMBNAIL, Image.Resampling.NEAREST, None)
        return shared_columns(result, result.features) | {
            "share": [region.share for region in result.features],
            "vectors": _vectors(result, maps, torch.from_numpy(masks)),
            "thumbnail": encode_image(thumbnail, "JPEG", quality=80),
            "regions": encode_image(ranks, compress_level=1),
            "box": result.box,
            "painted": self._painted(content, result),
        }

    def _painted(self, frame: Frame, result: ImageExplanation) -> float:
        """The answer's probability with the most influential region in the mean colour.

        The explanation takes regions away by blurring, which leaves a patch of colour in place.
        """
        strongest = max(result.features, key=lambda region: region.influence)
        runner = self._explainer.runner
        variant = Perturber(runner, frame), torch.from_numpy(~strongest.mask), "background"
        return float(np.exp(runner.outputs(Perturber.batch([variant]))[0, result.target_index]))


def _vectors(result: ImageExplanation, maps: Sequence[Tensor], masks: Tensor) -> bytes:
    """Each region's pooled hypercolumn, made short by a random projection that keeps angles.

    Pooling is weighted by the heatmap, so that a small mark is not lost in what lies around it.
    """
    grid, pool = scaled_grid(masks.shape[1:], WORKING_SIDE), torch.nn.functional.adaptive_avg_pool2d
    heatmap = rms_normalised(pool(torch.from_numpy(result.heatmap)[None], grid))
    weights = pool(masks.float(), grid) * (1 + heatmap.clamp(min=0).square())
    columns = torch.cat([*map(torch.nn.functional.normalize, pooled(maps, weights))], 1)
    return (columns @ _projection(columns.shape[1])).numpy().astype("<f2").tobytes()


@lru_cache(maxsize=8)
def _projection(channels: int) -> Tensor:
    signs = np.random.RandomState(0).randint(2, size=(channels, VECTOR_SIZE)) * 2 - 1
    return torch.from_numpy(signs / np.sqrt(VECTOR_SIZE)).float()


def _use_one_core() -> None:
    """OpenMP would give each thread a team of its own, which takes the cores from the model."""
    torch.get_num_threads()  # Torch sets a thread's count when it is first asked.
    ThreadpoolController().select(user_api="openmp").limit(limits=1)
