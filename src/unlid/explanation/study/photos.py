"""Explaining many photos: each one's regions, their influence, and what they look like."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from itertools import groupby, islice, tee
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from threadpoolctl import ThreadpoolController
from torch import Tensor

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.explanation.image.grids import Grid, resize, scaled_grid, unit
from unlid.explanation.image.hypercolumns import pooled
from unlid.explanation.image.layers import STAND_IN_NOTE, LayerChoice, stand_in
from unlid.explanation.image.perturbation import Fill, Perturber
from unlid.explanation.image.regions import WORKING_SIDE, balanced, guided_regions, shares
from unlid.explanation.image.search import PLANS
from unlid.explanation.study.explainer import (
    Explained,
    Explainer,
    Inquiry,
    Row,
    measured,
    run_batched,
    skip_failures,
)
from unlid.explanation.study.items import Item, worded
from unlid.explanation.study.shards import VECTOR_SIZE
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.task import Effort
from unlid.files.images import encode_image, read_image
from unlid.models.image.preprocessing import Frame
from unlid.models.image.runner import ImageClassifier, ImageRunner
from unlid.models.pytorch.running import plain_torch

_THUMBNAIL_SIDE = 192
_STAND_IN_SIZE = (224, 224)
_CHOICE = LayerChoice(None, paper=False)


class _Photo(NamedTuple):
    key: str
    frame: Frame
    perturber: Perturber
    thumbnail: bytes


_Variant = tuple[Perturber, Tensor, Fill]


class PhotoExplainer(Explainer):
    def __init__(self, classifier: ImageClassifier, effort: Effort, seed: int) -> None:
        """How the model is read and run is settled on a photo that every study shares."""
        sample = read_image(str(files("unlid") / "data" / "coffee.png"))
        self.verdict = self._sitting = ImageRunner(classifier, sample, _CHOICE.for_regions)
        upright = classifier.preprocessing.frame(sample.rotate(90, expand=True))
        has_one_size = upright.inputs.shape == self._sitting.frame.inputs.shape
        self._mapper = self._sitting
        if not (self._sitting.maps and has_one_size):
            self._mapper = stand_in(self._sitting, _CHOICE, _STAND_IN_SIZE)
            self.notes = (STAND_IN_NOTE,)
        self._count, self._seed = PLANS[effort].regions, seed
        self._blanks: dict[Grid, Floats] = {}
        self._has_gradients = self._mapper is self._sitting

    def predict(self, item: Item) -> Floats:
        frame = self._sitting.classifier.preprocessing.frame(read_image(item.content))
        return np.asarray(self._sitting.log_probabilities(frame.inputs[None])[0])

    def explain(self, batches: Iterable[Sequence[Item]]) -> Generator[Explained]:
        batches, ahead = tee(batches)
        decoded = self._decoded(item for batch in ahead for item in batch)
        together = max(2, self._sitting.batch_size // 3)
        for batch in batches:
            rows: list[Row] = []
            problems: dict[str, str] = {}
            for start in range(0, len(batch), together):
                items = batch[start : start + together]
                found = {each.key: next(decoded) for each in items}
                problems |= {key: each for key, each in found.items() if isinstance(each, str)}
                photos = {key: each for key, each in found.items() if isinstance(each, _Photo)}
                rows += skip_failures(self._explain, photos, problems)
            yield Explained.of(rows, problems, "photos")

    def _decoded(self, items: Iterator[Item]) -> Iterator[_Photo | str]:
        """Photos are made ready a few ahead of the model."""
        threads = min(8, 1 + torch.get_num_threads() // 4)
        with ThreadPoolExecutor(threads, initializer=_use_one_core) as pool:
            waiting = deque(
                pool.submit(self._decode, each) for each in islice(items, self._sitting.batch_size)
            )
            while waiting:
                waiting += [pool.submit(self._decode, each) for each in islice(items, 1)]
                yield waiting.popleft().result()

    def _decode(self, item: Item) -> _Photo | str:
        try:
            photo = read_image(item.content)
        except InputError as error:
            return worded(error, item.content)
        frame = self._sitting.classifier.preprocessing.frame(photo)
        small = frame.picture.copy()
        small.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        thumbnail = encode_image(small, "JPEG", quality=80)
        return _Photo(item.key, frame, Perturber(self._sitting, frame), thumbnail)

    @plain_torch()
    def _explain(self, photos: list[_Photo]) -> list[Row]:
        whole: list[_Variant] = [
            (each.perturber, torch.ones(each.perturber.grid).bool(), "mean") for each in photos
        ]
        originals = self._run(whole)
        maps, evidence = self._look(photos, [*map(self.question, originals)])
        inquiries = [
            self._inquiry(photo, originals[at], [each[at] for each in maps], evidence[at])
            for at, photo in enumerate(photos)
        ]
        return run_batched(inquiries, self._run)

    def _look(
        self, photos: list[_Photo], questions: list[ClassTarget]
    ) -> tuple[list[Tensor], Tensor]:
        """Each layer's maps, and where in them the gradient finds evidence for the answer."""
        mapper = self._mapper
        assert mapper.network
        inputs = [each.frame.inputs for each in photos]
        if mapper is not self._sitting:
            preprocessing = mapper.classifier.preprocessing
            size = _STAND_IN_SIZE
            inputs = [preprocessing.normalise(each.frame.picture.resize(size)) for each in photos]

        def goal(scores: Tensor) -> Tensor:
            pairs = zip(questions, mapper.head.log_probabilities(scores), strict=True)
            return torch.stack([question.differentiable_log_odds(each) for question, each in pairs])

        batch, layers = torch.stack(inputs), [*mapper.maps]
        try:
            trace = mapper.network.trace(batch, layers, goal if self._has_gradients else None)
        except RuntimeError:  # Some step of the model has no derivative.
            trace, self._has_gradients = mapper.network.trace(batch, layers, None), False
        grid = scaled_grid(batch.shape[2:], WORKING_SIDE)
        evidence = torch.zeros(len(photos), *grid)
        for values, gradients in zip(trace.maps, trace.gradients, strict=False):
            evidence += unit(resize((values * gradients).sum(1).cpu().float().nan_to_num(), grid))
        return [each.cpu() for each in trace.maps], evidence

    def _inquiry(
        self, photo: _Photo, original: Floats, maps: list[Tensor], evidence: Tensor
    ) -> Inquiry[_Variant]:
        perturber, question = photo.perturber, self.question(original)
        maps = [each.to(torch.float32, memory_format=torch.contiguous_format) for each in maps]
        generator = torch.Generator().manual_seed(self._seed)
        count = 1 if photo.frame.picture.getcolors(1) else self._count
        labels = guided_regions([*map(balanced, maps)], evidence, count, perturber.grid, generator)
        masks = labels == labels.unique()[:, None, None]
        variants: list[_Variant] = [(perturber, ~each, "blur") for each in masks]
        found = yield variants + [(perturber, each, "mean") for each in masks]
        without, alone = np.split(found, 2)
        influence = question.worth(original, without, alone, self._blank(perturber))
        order = np.argsort(-influence, kind="stable")
        ranks = Image.fromarray(np.argsort(order).astype(np.uint8)[labels.numpy()])
        ranks.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.NEAREST, None)
        return measured(question, original, without[order], influence[order]) | {
            "key": photo.key,
            "share": shares(labels).numpy()[order],
            "vectors": _vectors(maps, masks, evidence)[order].tobytes(),
            "thumbnail": photo.thumbnail,
            "regions": encode_image(ranks, compress_level=1),
            "box": photo.frame.box,
        }

    def _blank(self, perturber: Perturber) -> Floats:
        """The plain ground is the same for every photo of a size."""
        if (grid := perturber.grid) not in self._blanks:
            self._blanks[grid] = self._run([(perturber, torch.zeros(grid).bool(), "mean")])
        return self._blanks[grid]

    def _run(self, variants: list[_Variant]) -> Floats:
        found, most = [], self._sitting.batch_size
        for _, group in groupby(variants, lambda each: each[0].grid):
            same = list(group)
            size = -(-len(same) // -(-len(same) // most))
            for start in range(0, len(same), size):
                batch = Perturber.mixed(same[start : start + size])
                found.append(self._sitting.log_probabilities(batch))
        return np.concatenate(found)


def _vectors(maps: Sequence[Tensor], masks: Tensor, evidence: Tensor) -> Any:
    """Each region's pooled hypercolumn, made short by a random projection that keeps angles.

    Pooling favours the evidence, so that a small mark is not lost in whatever lies around it.
    """
    coarse = torch.nn.functional.adaptive_avg_pool2d(
        masks.float(), (len(evidence), evidence.shape[1])
    )
    weights = coarse * (1 + unit(evidence).clamp(min=0).square())
    columns = torch.cat([*map(torch.nn.functional.normalize, pooled(maps, weights))], 1)
    return (columns @ _projection(columns.shape[1])).numpy().astype("<f2")


@cache
def _projection(channels: int) -> Tensor:
    signs = np.random.RandomState(0).randint(2, size=(channels, VECTOR_SIZE)) * 2 - 1
    return torch.from_numpy(signs / np.sqrt(VECTOR_SIZE)).float()


def _use_one_core() -> None:
    """OpenMP would give each thread a team of its own, which takes the cores from the model."""
    torch.get_num_threads()  # Torch sets a thread's count when it is first asked.
    ThreadpoolController().select(user_api="openmp").limit(limits=1)
