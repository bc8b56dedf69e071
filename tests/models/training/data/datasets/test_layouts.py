"""The readers list takes without decoding them, so empty files stand in for the pictures."""

import cv2
import numpy as np
import pytest

from mien_models.training.data.datasets.coding import COLUMN_OF_AU
from mien_models.training.data.datasets.layouts import read_dataset
from mien_sensors.errors import InputError


def make(root, tree):
    for name, text in tree.items():
        path = root / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(text.encode())
    return root


def empty(*names):
    return dict.fromkeys(names, "")


def takes(dataset):
    return [(take.name, take.subject, take.label) for take in dataset.takes]


def present(take, au):
    return take.coding.present[:, COLUMN_OF_AU[au]].tolist()


def test_bu4dfe_in_any_case_among_strays(tmp_path):
    meshes = empty("F001/Happy/000.wrl", "m002/SAD/000.WRL", "m002/Fear/", "F001/Thumbs.db", "F001/notes/")
    strays = empty("BU_WrlViewer_V2/samples/face.wrl", "BU4DFE_BND_V1.1/F001/Happy/000.bnd", "readme.txt")
    dataset = read_dataset(make(tmp_path, meshes | strays))
    assert takes(dataset) == [("F001/Happy", "f001", "happiness"), ("m002/SAD", "m002", "sadness")]
    assert [skipped.name for skipped in dataset.skipped] == ["m002/Fear"]
    assert takes(read_dataset(tmp_path / "F001")) == [("Happy", "f001", "happiness")]


def test_images_beside_takes_are_named_and_count_as_skipped_if_they_outnumber_them(tmp_path, caplog):
    videos = empty("ann/happy/a.mp4", "ann/sad/b.mp4", "ann/fear/day1/c.mp4", "ann/anger/take01/0.png")
    images = empty("ann/happy/a.jpg", "ann/sad/me.jpg", "ann/sad/you.jpg", "ann/fear/day1/c.png")
    dataset = read_dataset(make(tmp_path, videos | images))
    (skipped,) = dataset.skipped
    assert len(dataset.takes) == 4 and skipped.name == "ann/sad" and "me.jpg, you.jpg" in skipped.cause
    assert caplog.messages == [
        "ann/fear/day1: images beside other takes aren't read: c.png",
        "ann/happy: images beside other takes aren't read: a.jpg",
    ]


def test_disfa(tmp_path):
    labels = {
        "actionunit_labels/SN001/SN001_au12.txt": "1,0\r\n2,1\r\n3,2\r\n\r\n",
        "actionunit_labels/SN001/SN001_AU4.txt": "1,5\n2,0\n",
        "actionunit_labels/SN002/SN002_au12.txt": "1,0\n",
        "actionunit_labels/SN003/SN003_au12.txt": "1,7\n",
    }
    videos = empty("A_Right/RightVideoSN001_comp.avi", "Videos_Left/LeftVideoSN001_comp.avi", "SN003.avi")
    dataset = read_dataset(make(tmp_path, labels | videos))
    (take,) = dataset.takes
    assert takes(dataset) == [("Videos_Left/LeftVideoSN001_comp.avi", "sn001", None)]
    assert take.coding.frames.tolist() == [0, 1, 2]
    assert (present(take, 12), present(take, 4), present(take, 6)) == (
        [0, 0, 1],
        [1, 0, -1],
        [-1] * 3,
    )
    assert take.coding.intensity[:, COLUMN_OF_AU[12]].tolist() == [0, 1, 2]
    assert "no video" in dataset.skipped[0].cause
    assert "SN003_au12.txt, line 1" in dataset.skipped[1].cause


def test_bp4d_matches_frames_to_images_by_number(tmp_path):
    table = "0,1,2,3,12\n10,0,9,1,1\n11,0,0,0,0\n12,1,9,1,0\n"
    tables = {"AUCoding/AU_OCC/F001_T1.csv": table, "AUCoding/AU_OCC/F001_T2.csv": table}
    images = empty(*(f"Sequences/f001/t1/{number:04}.jpg" for number in (8, 9, 10, 12, 13)))
    dataset = read_dataset(make(tmp_path, tables | images))
    (take,) = dataset.takes
    assert (take.source.frames.start, take.source.frames.stop) == (2, 4)
    assert take.coding.frames.tolist() == [2, 3]
    assert (present(take, 1), present(take, 2), present(take, 12)) == ([0, 1], [-1, -1], [1, 0])
    assert "F001/T2" in dataset.skipped[0].cause


def test_ckplus(tmp_path):
    images = empty(*(f"cohn-kanade-images/S005/00{take}/{frame}.png" for take in "1234" for frame in "123"))
    labels = {
        "Emotion/S005/001/S005_001_00000003_emotion.txt": "   2.0000000e+00\n",
        "FACS/S005/001/S005_001_00000003_facs.txt": "  1.4e+01  0.0e+00\n  1.2e+01  3.0e+00\n 4.3e+01 0\n",
        "FACS/S005/002/S005_002_00000003_facs.txt": "1 0\n",
        "Emotion/S005/004/S005_004_00000003_emotion.txt": "9\n",
    }
    dataset = read_dataset(make(tmp_path, images | labels))
    assert [take.label for take in dataset.takes] == ["contempt", None]
    take = dataset.takes[0]
    assert take.coding.frames.tolist() == [0, 2]
    assert (present(take, 14), present(take, 12), present(take, 1)) == ([0, 1], [0, 1], [0, 0])
    np.testing.assert_equal(take.coding.intensity[1, [COLUMN_OF_AU[14], COLUMN_OF_AU[12]]], [np.nan, 3])
    assert "from 0 to 7" in dataset.skipped[0].cause


def test_folders_of_any_source(tmp_path):
    tree = empty(
        *("Ann/Happy/1/intrinsic.json", "Ann/Happy/2.MP4", "Ann/Happy/notes.txt", "Ann/Happy/cover.jpg"),
        *("Ann/Happy/3/", "Ann/WINK/a/0.png", "bo/wink/0.png", "bo/sad/intrinsic.json", "bo/sad/depth/"),
        *("bo/fear/first/clip.bag", "notes/2024/a.txt", "__MACOSX/Ann/Happy/._2.MP4", ".DS_Store"),
    )
    dataset = read_dataset(make(tmp_path, tree | {"Ann/Happy/1/truth.csv": "frame,AU12\n0,0\n1,1\n"}))
    assert takes(dataset) == [
        ("Ann/Happy/2.MP4", "ann", "happiness"),
        ("Ann/Happy/1", "ann", "happiness"),
        ("Ann/WINK/a", "ann", "wink"),
        ("bo/fear/first/clip.bag", "bo", "fear"),
        ("bo/sad", "bo", "sadness"),
        ("bo/wink", "bo", "wink"),
    ]
    assert present(dataset.takes[1], 12) == [0, 1]
    assert [skipped.name for skipped in dataset.skipped] == ["Ann/Happy/3"]
    assert {take[1:] for take in takes(read_dataset(tmp_path / "Ann"))} == {
        ("ann", "happiness"),
        ("ann", "wink"),
    }


@pytest.mark.parametrize("take", ["take01/intrinsic.json", "Take 2/0.png", "3/0.png", "clip_4.mp4"])
def test_one_persons_folder_needs_no_known_label(tmp_path, take):
    dataset = read_dataset(make(tmp_path, empty(f"ann/wink/{take}", f"ann/grin/{take}")) / "ann")
    assert [take[1:] for take in takes(dataset)] == [("ann", "grin"), ("ann", "wink")]


def test_numbers_are_labels_where_they_hold_takes(tmp_path):
    tree = empty("ann/0/take01/intrinsic.json", "ann/3/take01/intrinsic.json", "notes/2024/a.txt")
    assert [take[1:] for take in takes(read_dataset(make(tmp_path, tree)))] == [("ann", "0"), ("ann", "3")]


RGBD = empty("takes/ann/wink/take01/intrinsic.json", "takes/ann/wink/take01/color/0.png")


@pytest.mark.parametrize(
    ("tree", "name", "cause"),
    [
        (RGBD, "takes/ann/wink/take01", "one take, without a label"),
        (RGBD, "takes/ann/wink", "where a subject should be"),
        (empty("takes/ann/happy/a.mp4"), "", "happy lies a level too deep"),
        (empty("F001/T1/0.jpg", "M001/T2/0.jpg"), "", "F001 names a subject"),
        (empty("F001/T1/0.jpg", "F001/T2/0.jpg"), "F001", "T1 names a take"),
        (empty("Sequences/F001/T1/0.jpg"), "", "F001 names a subject"),
        (empty("F001/T1/0.wrl"), "", "no label"),
        (empty("F001/T1/0.jpg", "AUCoding/readme.txt"), "", "AU_OCC"),
        (empty("cohn-kanade-images/S005/001/0.png"), "", "without its labels"),
        (empty("S005/001/0.png", "S010/002/0.png"), "", "S005 names a subject"),
        (empty("Videos_Left/LeftVideoSN001.avi", "Videos_Right/RightVideoSN001.avi"), "", "no usable data"),
    ],
)
def test_a_take_or_a_subject_is_never_learned_as_a_class(tmp_path, tree, name, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(make(tmp_path, tree) / name)


def test_bp4d_with_its_tables_directly_in_aucoding(tmp_path):
    tree = {"AUCoding/F001_T1.csv": "0,1,2\n7,1,0\n", "F001/T1/7.jpg": ""}
    (take,) = read_dataset(make(tmp_path, tree)).takes
    assert (take.label, present(take, 1)) == (None, [1])


def pictures(root, folder, seed, alike):
    random = np.random.default_rng(seed)
    scene = random.integers(0, 240, (48, 48, 3), np.uint8)
    (root / folder).mkdir(parents=True)
    for number in range(3):
        noise = random.integers(0, 10 if alike else 255, scene.shape, np.uint8)
        cv2.imwrite(root / folder / f"{number}.png", scene * alike + noise)


def test_numbered_photos_of_one_size_are_not_a_film_unless_they_are_alike(tmp_path):
    for seed, folder in enumerate(("Happy", "wink")):
        pictures(tmp_path / "photos", folder, seed, alike=False)
        pictures(tmp_path / "ann", folder, seed, alike=True)
    assert takes(read_dataset(tmp_path / "ann")) == [("Happy", "ann", "happiness"), ("wink", "ann", "wink")]
    dataset = read_dataset(tmp_path / "photos")
    assert [take.label for take in dataset.takes if take.is_photo] == ["happiness"] * 3 + ["wink"] * 3
    assert dataset.anonymous and len({take.subject for take in dataset.takes}) == 6
    moved = read_dataset((tmp_path / "photos").rename(tmp_path / "moved"))
    assert takes(moved) == takes(dataset)
    assert {take.subject for take in read_dataset(tmp_path).takes} == {"ann", "moved"}


def test_photos_in_train_and_test_folders(tmp_path):
    for seed, folder in enumerate(("train/sad", "val/sad", "Test/sad")):
        pictures(tmp_path, folder, seed, alike=False)
    dataset = read_dataset(tmp_path)
    assert [take.name for take in dataset.part(for_tests=True).takes] == [f"Test/sad/{n}.png" for n in "012"]
    assert len({take.subject for take in dataset.part(for_tests=False).takes}) == 6


RAF_PHOTOS = empty(*(f"RAF-AU/aligned/000{n}_aligned.jpg" for n in "1234"), "RAF-AU/original/0001.jpg")


@pytest.mark.parametrize(
    "text",
    [
        "0001.jpg 4+L12+t23\n0002.jpg null\n0003.jpg R1+B22+43\n",
        '\ufeffimage;AUs\r\n\r\n0001.JPG;"4+l12+T23"\r\n;\r\n0002.jpg;NULL\r\n0003_aligned.jpg\tR1 + B22 ',
    ],
)
def test_rafau(tmp_path, text):
    dataset = read_dataset(make(tmp_path, RAF_PHOTOS | {"rafce_aulabel.txt": text}))
    assert [take.name for take in dataset.takes] == [f"RAF-AU/aligned/000{n}_aligned.jpg" for n in "13"]
    first, second = ([present(take, au)[0] for au in (1, 4, 12, 23, 45)] for take in dataset.takes)
    assert (first, second) == ([0, 1, 1, 1, -1], [1, 0, 0, 0, -1])
    assert not dataset.skipped and dataset.part(for_tests=True) is dataset


def test_rafaus_partition_and_bad_lines(tmp_path):
    labels = "0001.jpg 4\n0002.jpg 1\n0003.jpg 2\n0004.jpg smile\n0005.jpg 4\n"
    tables = {"RAFCE_AUlabel.txt": labels, "RAFCE_partition.txt": "0001.jpg 0\n0002.jpg 1\n0003.jpg 2\n"}
    dataset = read_dataset(make(tmp_path, RAF_PHOTOS | tables))
    parts = [[take.subject[-1] for take in dataset.part(for_tests).takes] for for_tests in (False, True)]
    assert parts == [["1", "3"], ["2"]]
    assert "line 4: expected AUs" in dataset.skipped[0].cause
    assert "no such picture" in dataset.skipped[1].cause


CLIPS = empty("clips/ann 1.mp4", "clips/bo/0.png")
MANIFESTS = {
    "plain": "path,subject,label\nclips/ann 1.mp4,ann,happiness\nclips/bo,bo,wink\n",
    "spreadsheet": "\ufeffMy takes;;\r\n;;\r\nLabel; Path ;SUBJECT\r\nHappy;.\\Clips\\Ann 1.MP4;Ann\r\n;;\r\n"
    '\r\nWink;"clips\\bo\\";Bo \r\n',
    "another drive": "path\tsubject\tlabel\nD:\\study\\clips\\ann 1.mp4\tann\thappy\n"
    "d:\\Study\\clips\\bo\tbo\twink",
    "a row twice": "path,subject,label\nclips/ann 1.mp4,ann,happy\nclips/bo,bo,wink\n./clips/bo,bo,wink\n",
}


@pytest.mark.parametrize("text", MANIFESTS.values(), ids=MANIFESTS)
def test_a_manifest_as_people_save_it(tmp_path, text):
    dataset = read_dataset(make(tmp_path, CLIPS | {"takes.csv": text}) / "takes.csv")
    assert [take[1:] for take in takes(dataset)] == [("ann", "happiness"), ("bo", "wink")]
    for take, name in zip(dataset.takes, ("clips/ann 1.mp4", "clips/bo"), strict=True):
        assert (tmp_path / name).samefile(take.source.target)
    assert not dataset.skipped


def test_a_manifests_ranges_au_files_and_bad_rows(tmp_path):
    rows = [
        "path,subject,label,AU file",
        "clips/ann 1.mp4@5:9,ann,,aus.csv",
        "webcam,bo,sad",
        "clips/bo,,sad",
    ]
    make(tmp_path, CLIPS | {"takes.csv": "\n".join(rows), "aus.csv": "frame,AU12\n5,4\n"})
    dataset = read_dataset(tmp_path / "takes.csv")
    (take,) = dataset.takes
    assert (take.label, take.source.frames.start, present(take, 12)) == (None, 5, [1])
    assert "line 3: webcam doesn't exist" in dataset.skipped[0].cause
    assert "line 4" in dataset.skipped[1].cause


@pytest.mark.parametrize(
    ("tree", "name", "cause"),
    [
        ({}, "nowhere", "doesn't exist"),
        ({"a/notes.txt": ""}, "", "no usable data"),
        ({"ann/happy/": ""}, "", "no usable data.*ann/happy.*empty"),
        ({"m.xlsx": ""}, "m.xlsx", "CSV manifest"),
        ({"m.csv": "a.mp4,ann,happy"}, "m.csv", "no header row.*path, subject and label"),
        (
            {"m.csv": "path,subject,label\na.mp4,ann,sad\na.mp4,bo,sad", "a.mp4": ""},
            "m.csv",
            "line 3: line 2",
        ),
    ],
)
def test_unusable_data_says_why(tmp_path, tree, name, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(make(tmp_path, tree) / name)
