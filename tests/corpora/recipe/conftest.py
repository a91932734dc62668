import json

import pytest

# ｜ parts words; a word may carry a tag.
INGREDIENTS = ["にんじん/F-B｜1/Q-B｜本/Q-I", "塩/F-B"]
STEPS = ["にんじん/F-B｜を｜切/Ac-B｜る", "ボウル/T-B｜に｜1/F-B｜と｜塩/F-B｜を｜入れ/Ac-B｜る"]
FLOWS = [
    ("0-0-1", "0-0-0", "other-mod"),
    ("0-0-0", "1-0-0", "F-eq"),
    ("1-0-0", "1-0-2", "Targ"),
    ("1-0-2", "1-1-2", "F-eq"),
    ("0-1-0", "1-1-4", "F-eq"),
    ("1-1-0", "1-1-6", "Dest"),
    ("1-1-4", "1-1-6", "Targ"),
    ("1-1-2", "1-1-6", "Targ"),
]


def annotate(lines, part):
    annotated, texts = [], []
    for number, line in enumerate(lines):
        words, text = [], ""
        for index, (word, _, tag) in enumerate(word.partition("/") for word in line.split("｜")):
            place = {"start_char": len(text), "end_char": len(text + word)}
            words.append({"word_id": f"{part}-{number}-{index}", "ne": tag or "O", **place})
            text += word
        annotated.append(words)
        texts.append(text)
    return annotated, "\n".join(texts) + "\n"


@pytest.fixture
def vrf(tmp_path):
    """A function that writes a one-recipe download in Visual Recipe Flow's form, and returns its folder."""

    def write(name="vrf", flows=FLOWS, more_flows=(), frames=((1, 2), (3, 4), (4, -1)), text=True):
        folder = tmp_path / name
        (folder / "recipes/salad").mkdir(parents=True)
        recipe = {}
        for part, (kind, lines) in enumerate({"ingredients": INGREDIENTS, "instructions": STEPS}.items()):
            recipe[kind], written = annotate(lines, part)
            if text:
                (folder / f"recipes/salad/{kind}.txt").write_text(written, encoding="utf-8")
        recipe["recipe_flows"] = [{"start_vertex": a, "end_vertex": b, "label": c} for a, b, c in [*flows, *more_flows]]
        rows = zip([[1, 0, 2], [1, 1, 6], [1, 1, 6]], frames, strict=True)
        recipe["state_changes"] = [{"word_id": id, "before": a, "after": b} for id, (a, b) in rows]
        (folder / "annotations.json").write_text(json.dumps({"salad": recipe}))
        return folder

    write.flows = FLOWS
    return write


@pytest.fixture
def coco(tmp_path):
    """A function that writes boxes, given as (node, category, bbox, state), in one picture of the salad."""

    def write(name, *boxes):
        image = {"id": 1, "file_name": "step.png", "width": 100, "height": 80, "recipe": "salad"}
        annotations = [
            {"id": id, "image_id": 1, "category_id": tag, "bbox": bbox, "node": node, "state": state}
            for id, (node, tag, bbox, state) in enumerate(boxes, 1)
        ]
        categories = [{"id": id, "name": tag} for id, tag in enumerate(["F", "T", "Ac"], 1)]
        (tmp_path / name).write_text(
            json.dumps({"images": [image], "annotations": annotations, "categories": categories})
        )
        return tmp_path / name

    return write
