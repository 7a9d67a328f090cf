"""A Secret in the form in which the API server stores it."""

import base64

from planner.kube.objects import Manifest, Ref, is_secret


def with_string_data_encoded(manifest: Manifest) -> Manifest:
    """Returns a Secret with its `stringData` moved into `data`, and any other object as it is.

    A Secret of the wrong shape is returned as it is too, so that the API server says what is wrong with it.
    """
    plain, encoded = manifest.get("stringData"), manifest.get("data")
    if not (is_secret(Ref.of(manifest)) and isinstance(plain, dict) and isinstance(encoded, dict | None)):
        return manifest
    if not all(isinstance(text, str | None) for text in plain.values()):
        return manifest
    data = (encoded or {}) | {key: base64.b64encode((text or "").encode()).decode() for key, text in plain.items()}
    return {key: value for key, value in manifest.items() if key != "stringData"} | {"data": data}
