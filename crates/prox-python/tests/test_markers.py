"""A model of PLINK files keeps its markers, alleles and means."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

import proximal_rs as px

RNG = np.random.default_rng(0)
CALLS, AGES = RNG.binomial(2, 0.45, (200, 12)), RNG.standard_normal((200, 1))
Y = CALLS[:, 3] - CALLS[:, 7] + AGES[:, 0] + 0.3 * RNG.standard_normal(200)
CALLS[::9, 3] = -1
MARKERS = [f"1 rs{j} 0 {100 * j} A G" for j in range(12)]


@pytest.fixture
def bed(tmp_path_factory):
    def write(calls=CALLS, markers=MARKERS, header=""):
        stem = tmp_path_factory.mktemp("plink") / "study"
        codes = np.array([3, 2, 0, 1], np.uint8)[calls]
        padded = np.pad(codes, ((0, -len(calls) % 4), (0, 0)))
        packed = padded.T.reshape(-1, 4) @ np.array([1, 4, 16, 64], np.uint8)
        stem.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + packed.astype(np.uint8).tobytes())
        stem.with_suffix(".fam").write_text(header + "f i 0 0 1 -9\n" * len(calls))
        stem.with_suffix(".bim").write_text(header + "\n".join(markers))
        return px.BedFile(stem.with_suffix(".bed"))

    return write


def with_marker(j, line):
    return [*MARKERS[:j], line, *MARKERS[j + 1 :]]


def test_the_same_people_score_the_same_in_any_file(bed, tmp_path):
    fitted = px.GroupLasso(alpha=0.1).fit(px.SideBySide([AGES, bed()]), Y)
    expected = fitted.predict(px.SideBySide([AGES, bed()]))
    assert fitted.active_groups_ == [0, "rs3", "rs7"]
    assert ("rs3", "") in fitted.coef_table().index

    flipped, order = CALLS.copy(), [7, 0, 3, 5]
    flipped[:, 3] = np.where(CALLS[:, 3] < 0, -1, 2 - CALLS[:, 3])
    markers = with_marker(3, "1 rs3 0 999 G A")
    files = [
        (slice(None), bed(flipped, markers)),
        (slice(None), bed(flipped[:, order], [markers[j] for j in order])),
        (slice(1), bed(CALLS[:1])),
        (slice(5), bed(flipped[:30], markers)[:5]),
    ]
    fitted.model_.save(tmp_path / "model.json")
    for model in fitted, px.Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted)):
        for rows, file in files:
            assert_allclose(model.predict(px.SideBySide([file, AGES[rows]])), expected[rows])


@pytest.mark.parametrize(
    ("markers", "message"),
    [
        (with_marker(3, "1 rs99 0 300 A G"), '"rs3" is used by the model, but is not in X'),
        (with_marker(3, "1 rs3 0 300 T C"), '"rs3" had the alleles A/G in the fit, but has T/C'),
        (["1 rs3 0 5 A G", *with_marker(3, "1 rs3 0 6 A G")[1:]], '"rs3" is in X 2 times'),
    ],
)
def test_a_marker_that_cannot_be_matched_is_refused(bed, markers, message):
    model = px.GroupLasso(alpha=0.1).fit(bed(), Y)
    with pytest.raises(ValueError, match=message):
        model.predict(bed(CALLS, markers))


def test_an_allele_that_no_sample_has_agrees_with_any(bed):
    model, calls = px.GroupLasso(alpha=0.1).fit(bed(), Y), CALLS[1:2].copy()
    calls[0, 3] = 2
    expected = model.predict(bed(calls))
    calls[0, 3] = 0
    assert_allclose(model.predict(bed(calls, with_marker(3, "1 rs3 0 300 0 A"))), expected)


def test_a_refit_needs_the_same_markers(bed):
    model = px.GroupLasso(alpha=0.1).fit(bed(), Y)
    with pytest.raises(ValueError, match="the columns or markers that the model had"):
        model.refit(bed(CALLS[:, ::-1], MARKERS[::-1]), Y)


def test_calls_without_markers_keep_their_means():
    X = px.Genotypes(CALLS.astype(np.int8), missing=-1)
    model = px.GroupLasso(alpha=0.1).fit(X, Y)
    alone = px.Genotypes(CALLS[:1].astype(np.int8), missing=-1)
    assert_allclose(model.predict(alone), model.predict(X)[:1])


def test_groups_may_name_markers_and_splits_keep_them(bed):
    model = px.GroupLasso({"gene": ["rs3", "rs7"]}, 0.05, ungrouped="drop")
    assert model.fit(bed(), Y).active_groups_ == ["gene"]
    assert cross_val_score(model, pickle.loads(pickle.dumps(bed()[:150])), Y[:150]).min() > 0.2


def test_comments_are_no_samples_or_markers(bed):
    assert bed(CALLS[:7], header="#FID IID PAT MAT SEX PHENO1\n").shape == (7, 12)


def test_a_frame_beside_genotypes_is_matched_by_name(bed):
    frame = pd.DataFrame({"age": AGES[:, 0], "weight": AGES[::-1, 0]})
    model = px.GroupLasso(alpha=0.1).fit(px.SideBySide([frame, bed()]), Y)
    assert model.active_groups_ == ["age", "rs3", "rs7"]
    other = px.SideBySide([frame[["weight", "age"]], bed()])
    assert_allclose(model.predict(other[:9]), model.predict(px.SideBySide([frame, bed()]))[:9])
    assert model.refit(other, Y).active_groups_ == model.active_groups_
    with pytest.raises(ValueError, match="'years', which was not in the fit"):
        model.predict(px.SideBySide([frame.rename(columns={"age": "years"}), bed()]))
    with pytest.raises(ValueError, match="in the order that they had"):
        model.predict(px.SideBySide([frame[["weight"]], frame[["age"]], bed()]))


def test_markers_cannot_be_matched_to_plain_columns_in_another_order(bed):
    frame = pd.DataFrame(np.asarray(bed())).add_prefix("rs")
    model = px.GroupLasso(alpha=0.1).fit(frame, Y)
    assert_allclose(model.predict(bed()), model.predict(frame))
    with pytest.raises(ValueError, match='"rs11" was another column in the fit'):
        model.predict(bed(CALLS[:, ::-1], MARKERS[::-1]))
    with pytest.raises(ValueError, match="y has the index labels of X in another order"):
        model.fit(px.SideBySide([frame, bed()]), pd.Series(Y).sort_values())
