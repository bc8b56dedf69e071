"""Runs in MediaPipe's environment, and answers the requests of `peer.Peer`."""

import pickle
import sys
import time

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

FRAME_MS = 33


def scores_of(result, width, height):
    if not result.face_landmarks:
        return None
    points = np.array([(point.x * width, point.y * height) for point in result.face_landmarks[0]])
    lip_gap = np.linalg.norm(points[13] - points[14]) / np.linalg.norm(points[33] - points[263])
    return {shape.category_name: shape.score for shape in result.face_blendshapes[0]} | {
        "lipGap": float(lip_gap)
    }


def main(model_path, mode):
    options = vision.FaceLandmarkerOptions(
        BaseOptions(model_asset_path=model_path),
        running_mode=vision.RunningMode.IMAGE if mode == "stills" else vision.RunningMode.VIDEO,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    landmarker = vision.FaceLandmarker.create_from_options(options)
    time_ms = 0
    while sys.stdin.buffer.peek(1):
        scores, cpu_s = [], 0.0
        for shape, content in pickle.load(sys.stdin.buffer):
            rgb = np.ascontiguousarray(np.frombuffer(content, np.uint8).reshape(shape)[:, :, ::-1])
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)
            time_ms += FRAME_MS
            started = time.process_time()
            result = (
                landmarker.detect(image) if mode == "stills" else landmarker.detect_for_video(image, time_ms)
            )
            cpu_s += time.process_time() - started
            scores.append(scores_of(result, shape[1], shape[0]))
        pickle.dump((scores, cpu_s), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
