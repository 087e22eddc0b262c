"""Models that break an assumption are run a slower way, or refused with the cause."""

from functools import partial

import numpy as np
import pytest
import torch
import transformers
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from tokenizers import processors
from torch import nn
from torchvision.transforms import v2

import unlid
from tests.architectures import TEXT, check_text, text_model
from tests.planted import OPTIONS, STRIPES, PatchWatcher, assert_figures_replay, predictor, scene
from tests.planted_text import assert_matches, called, sentiment
from unlid.models.image.network import ImageNetwork
from unlid.models.pytorch import copies
from unlid.models.text.network import TextNetwork
from unlid.models.text.way import Way

QUICK = OPTIONS | {"effort": "quick"}


class Changed(PatchWatcher):
    def __init__(self, before=None, after=None):
        super().__init__()
        self.before, self.after = before or nn.Identity(), after or nn.Identity()

    def forward(self, batch):
        return self.after(super().forward(self.before(batch)))


def only_one(batch):
    return batch.view(1, *batch.shape[1:])


def out_of_memory(batch):
    if len(batch) > 2:
        raise torch.OutOfMemoryError("CUDA out of memory.")
    return batch


BATCH_DEPENDENT = {
    "batch statistics": nn.BatchNorm2d(3, track_running_stats=False),
    "scaled by the batch's range": lambda batch: 2 * batch / batch.abs().max().clamp(min=1),
    "a fixed batch size": only_one,
    "too little memory": out_of_memory,
}


@pytest.mark.parametrize("name", BATCH_DEPENDENT)
@pytest.mark.parametrize("as_function", [False, True])
def test_a_picture_model_that_depends_on_its_batch(name, as_function):
    module = Changed(BATCH_DEPENDENT[name]).eval()
    result = unlid.explain(scene(), module.forward if as_function else module, **OPTIONS)
    assert_figures_replay(result, predictor(module))
    assert result.settings.search == ("regions" if as_function else "gradients")


def test_lack_of_memory_is_not_taken_for_lack_of_gradients():
    def step(batch):
        if torch.is_grad_enabled():
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        return batch

    with pytest.raises(MemoryError):
        unlid.explain(scene(), Changed(step), **QUICK)


def test_random_models_are_refused():
    module, generator = Changed(after=nn.functional.dropout), np.random.default_rng(0)
    torch.manual_seed(0)
    text, tokens = text_model("bert")
    text.classifier.register_forward_hook(lambda *call: call[-1] + torch.randn(3))
    for arguments in (
        {"source": scene(), "model": module, **OPTIONS},
        {"source": scene(), "model": module.forward, **OPTIONS},
        {
            "source": scene(),
            "model": Changed(lambda x: x.flip(3) if torch.rand(()) < 0.5 else x),
            **OPTIONS,
        },
        {"text": "good", "model": lambda texts: generator.normal(size=(len(texts), 2))},
        {"text": TEXT, "model": (text, tokens)},
    ):
        with pytest.raises(unlid.InputError, match="different answers to the same input"):
            unlid.explain(**arguments)


def test_a_wrong_copy_is_found_though_the_photo_saturates_the_softmax(monkeypatch):
    monkeypatch.setattr(copies, "fold_batch_norm", lambda copy, _: copy.features[0].weight.mul_(2))
    sure = torch.tensor([0.0, 1, 0])
    module = Changed(after=lambda logits: torch.where(logits[:, 1:2] > 3, sure, logits.softmax(1)))
    photo = scene(bars=0)
    network = ImageNetwork(module)
    batch = torch.from_numpy(np.asarray(photo) / 64 - 2).permute(2, 0, 1)[None].float()
    assert module(batch).tolist() == [[0, 1, 0]]
    assert network.module_for(batch) is module


@pytest.mark.parametrize("view", [torch.fliplr, torch.flipud, torch.t])
def test_the_heat_is_not_where_a_mirrored_view_has_it(view):
    class TwoViews(PatchWatcher):
        def forward(self, batch):
            own = self.features(batch)
            other = self.features(torch.vmap(torch.vmap(view))(batch))
            score = sum(maps.amax((2, 3)).sum(1) for maps in (own, other))
            return torch.stack([torch.full_like(score, 3), score], 1)

    result = unlid.explain(scene(bars=0), TwoViews(), **OPTIONS | {"labels": "plain,striped"})
    mirrored = view(torch.from_numpy(result.heatmap)).numpy()
    assert result.settings.search == "gradients"
    assert result.heatmap[STRIPES].mean() > 2 * abs(mirrored[STRIPES].mean())


@pytest.mark.parametrize("scales", [True, False])
def test_a_transforms_bytes_reach_the_model_as_its_user_gives_them(scales):
    to_float = v2.ToDtype(torch.float32, scale=True)  # It leaves floats as they are.
    module = Changed(lambda batch: (to_float(batch) - 0.5) * 4) if scales else Changed()
    result = unlid.explain(scene(), module, preprocess=v2.PILToTensor(), effort="quick")

    def predict(picture):
        batch = v2.PILToTensor()(picture)[None]
        logits = module(batch if scales else batch.float()).detach().double()
        return logits.softmax(1)[0].numpy()

    assert result.probability == pytest.approx(predict(scene()).max())
    if scales:
        assert_figures_replay(result, predict)


def test_a_module_in_16_bits_gives_the_figures_of_its_own_single_call():
    module = PatchWatcher().bfloat16()
    result = unlid.explain(scene(), module, **QUICK)
    assert_figures_replay(result, predictor(lambda batch: module(batch.bfloat16())))
    text, tokens = text_model("llama")
    check_text(text.bfloat16(), tokens)


def test_a_text_function_that_depends_on_its_batch():
    def padded(texts):
        longest = max(map(len, texts))
        return sentiment([text + " dull" * (len(text) < longest) for text in texts])

    result = unlid.explain(text="The cast is good and the plot is superb.", model=padded)
    assert_matches(result, lambda text: padded([text])[0])


@pytest.mark.parametrize(
    ("family", "padding", "batching"),
    [
        ("bert", "right", "padded"),
        ("llama", "left", "padded"),
        ("bert", "left", "equal lengths"),
        ("llama", "mismatched", "equal lengths"),
        ("fnet", "right", "equal lengths"),
        ("bert", "no pad token", "equal lengths"),
    ],
)
def test_texts_share_a_batch_where_that_changes_nothing(monkeypatch, family, padding, batching):
    ways, scores = [], TextNetwork.scores

    def recording(self, texts, way):
        ways.append(way)
        return scores(self, texts, way)

    monkeypatch.setattr(TextNetwork, "scores", recording)
    check_text(*text_model(family, padding))
    assert ways[-1].batching == batching


def test_a_model_loaded_by_name_is_checked_once(monkeypatch, tmp_path):
    module, tokens = text_model("bert")
    module.save_pretrained(tmp_path), tokens.save_pretrained(tmp_path)
    checks, check = [], TextNetwork.fastest_way
    monkeypatch.setattr(TextNetwork, "fastest_way", lambda *call: checks.append(1) or check(*call))
    first, second = (unlid.explain(text=TEXT, model=tmp_path).to_dict() for _ in range(2))
    unlid.explain(text="the tea", model=tmp_path)
    assert (first, len(checks)) == (second, 1)
    unlid.explain(text=TEXT * 10, model=tmp_path, effort="quick", checks=False)
    assert len(checks) == 2


@pytest.mark.parametrize("family", ["bert", "deberta-v2", "llama", "gpt2", "xlnet", "longformer"])
def test_gates_keep_the_models_own_mask_and_give_its_derivative(family):
    """A closed gate is a masked token, and the gradient is that of finite differences."""
    module, tokens = text_model(family)
    network = TextNetwork(module.double(), tokens, None, frozen=False)
    inputs, way = network.tokens.batch([TEXT]), Way(low_precision=False)
    spans = network.tokens.spans(TEXT)[1:-1]

    def run(level):
        return network.gradients(TEXT, spans, [level], lambda scores: np.eye(3)[:1], way)

    scores, gradient = run(1.0)
    np.testing.assert_allclose(scores, module(**inputs).logits.detach(), atol=1e-5)
    slope = (run(np.exp(0.02))[0] - run(np.exp(-0.02))[0])[0, 0] / 0.04
    assert gradient.sum() == pytest.approx(slope, rel=0.02, abs=1e-3)
    inputs["attention_mask"][:, 1:-1] = 0
    np.testing.assert_allclose(run(1e-30)[0], module(**inputs).logits.detach(), atol=1e-3)


class Shouting(transformers.TextClassificationPipeline):
    def preprocess(self, inputs, **options):
        return super().preprocess(inputs.replace("tea", "bread"), **options)


@pytest.mark.parametrize(
    ("options", "search"),
    [
        ({}, "gradients"),
        ({"top_k": None, "truncation": True}, "gradients"),
        ({"function_to_apply": "sigmoid"}, "gradients"),
        ({"truncation": True, "max_length": 9}, "gradients"),
        ({"pipeline_class": Shouting}, "halving"),
    ],
)
def test_a_text_pipeline_gives_its_own_figures(options, search):
    module, tokens = text_model("bert", id2label=dict(enumerate("abc")))
    pipeline = transformers.pipeline("text-classification", module, tokenizer=tokens, **options)
    result = unlid.explain(text=TEXT, model=pipeline, effort="quick")

    def call(text):
        (rows,) = pipeline([text], top_k=None)
        return [row["score"] for row in sorted(rows, key=lambda row: row["label"])]

    assert_matches(result, call)
    assert (result.settings.search, bool(result.unread)) == (search, "max_length" in options)


def test_a_pipelines_pair_without_its_second_text():
    module, tokens = text_model("bert")
    tokens.backend_tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    pipeline = transformers.pipeline("text-classification", module, tokenizer=tokens)

    def call(pair):
        rows = pipeline({"text": pair[0], "text_pair": pair[1]}, top_k=None)
        return [row["score"] for row in sorted(rows, key=lambda row: row["label"])]

    assert_matches(unlid.explain(text="the soup was good", pair="not warm", model=pipeline), call)


def test_a_module_of_the_users_own_that_takes_token_ids():
    inner, tokens = text_model("bert")

    class Own(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = inner

        def forward(self, input_ids, attention_mask):
            logits = self.inner(input_ids, attention_mask).logits
            return {"output": logits, "scores": logits.new_ones(len(logits), 5)}

    result = unlid.explain(text=TEXT, model=Own(), tokenizer=tokens, labels="a,b,c")
    assert_matches(result, called(inner, tokens))
    assert result.settings.search == "gradients"


def test_a_transformer_whose_head_ends_in_a_softmax():
    module, tokens = text_model("bert")
    expected = max(called(module, tokens)(TEXT))
    module.classifier = nn.Sequential(module.classifier, nn.Softmax(1))
    result = unlid.explain(text=TEXT, model=module, tokenizer=tokens)
    assert result.probability == pytest.approx(expected, rel=1e-4)


def test_a_picture_pipeline_gives_its_own_figures():
    sizes = {"hidden_size": 12, "intermediate_size": 8, "num_hidden_layers": 3, "num_labels": 3}
    module = transformers.ViTForImageClassification(transformers.ViTConfig(image_size=96, **sizes))
    parts = {"model": module.eval(), "image_processor": transformers.ViTImageProcessor(size=96)}

    class Inverting(transformers.ImageClassificationPipeline):
        def preprocess(self, image, **options):
            return super().preprocess(image.point(lambda level: 255 - level), **options)

    for pipeline in (
        transformers.ImageClassificationPipeline(**parts, function_to_apply="sigmoid"),
        Inverting(**parts),
    ):
        result = unlid.explain(scene(), pipeline, effort="quick", checks=False)
        assert result.probability == pytest.approx(pipeline(scene())[0]["score"], rel=1e-4)


def test_a_zero_shot_pipeline_is_refused_and_works_as_a_function():
    names = dict(enumerate(["contradiction", "neutral", "entailment"]))
    module, tokens = text_model("bert", id2label=names, label2id={v: k for k, v in names.items()})
    pipeline = transformers.pipeline("zero-shot-classification", module, tokenizer=tokens)
    for given in ({"text": TEXT}, {"source": scene()}):
        with pytest.raises(unlid.InputError, match="zero-shot"):
            unlid.explain(**given, model=pipeline, labels="tea,bread")

    def function(texts):
        return pipeline([text or " " for text in texts], ["tea", "bread"])

    result, (own,) = unlid.explain(text=TEXT, model=function, effort="quick"), function([TEXT])
    assert (result.target, result.probability) == (
        own["labels"][0],
        pytest.approx(own["scores"][0]),
    )


def test_regressors_are_refused_and_single_logits_are_not():
    module, tokens = text_model("bert", problem_type="regression")
    ridge = make_pipeline(CountVectorizer(), Ridge()).fit(["good", "bad"], [5, 1])
    for model, message in (
        ((module, tokens), "regression head"),
        (ridge, "regressor"),
        (ridge.predict, "regressor"),
        (lambda texts: ridge.predict(texts), "one number"),
    ):
        with pytest.raises(unlid.InputError, match=message):
            unlid.explain(text="good", model=model)
    for offset in (47.5, 3):
        with pytest.raises(unlid.InputError, match="looks like a value"):
            age = Changed(after=lambda logits, offset=offset: logits[:, 1] + offset)
            unlid.explain(scene(), age, **QUICK | {"labels": "age"})
    stated = unlid.explain(text=TEXT, model=(module, tokens), outputs="logits")
    assert_matches(stated, called(module, tokens))
    logit = unlid.explain(
        text="good", model=lambda texts: [9.0 * len(t) / 4 - 2 for t in texts], labels="long"
    )
    assert logit.probability == pytest.approx(1 / (1 + np.exp(-7)))


def test_a_head_of_one_output_needs_a_name_or_a_problem_type():
    module, tokens = text_model("bert")
    module.config.num_labels, module.classifier = 1, nn.Linear(32, 1)
    build = partial(transformers.pipeline, "text-classification", module, tokenizer=tokens)
    for model in ((module, tokens), build(), build(pipeline_class=Shouting)):
        with pytest.raises(unlid.InputError, match="one number"):
            unlid.explain(text=TEXT, model=model)
    module.config.problem_type = "multi_label_classification"
    assert_matches(unlid.explain(text=TEXT, model=(module, tokens)), called(module, tokens))


@pytest.mark.parametrize("as_function", [False, True])
def test_a_picture_model_that_sorts_its_scores(as_function):
    module = Changed(after=lambda logits: logits.softmax(1).sort(descending=True).values)
    with pytest.raises(unlid.InputError, match="seems to sort"):
        unlid.explain(scene(), module.forward if as_function else module, **QUICK)
    honest = Changed(after=lambda logits: logits[:, [1, 2, 0]] - torch.tensor([0, 0, 1.9]))
    assert unlid.explain(scene(), honest, **QUICK).target_index == 0


def test_a_pipeline_that_adds_no_special_tokens():
    module, tokens = text_model("bert", id2label=dict(enumerate("abc")))
    pipeline = transformers.pipeline(
        "text-classification", module, tokenizer=tokens, add_special_tokens=False
    )

    def call(text):
        (rows,) = pipeline([text.strip() or tokens.bos_token], top_k=None)
        return [row["score"] for row in sorted(rows, key=lambda row: row["label"])]

    assert_matches(unlid.explain(text="the soup was good", model=pipeline), call)
