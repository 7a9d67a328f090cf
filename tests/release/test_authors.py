"""The Git commit that is stored with a revision."""

import os
import subprocess

from planner.engine.authors import commit_of


def test_a_piped_input_beside_a_committed_one_makes_the_commit_dirty(tmp_path):
    file = tmp_path / "driver.yaml"
    file.write_text("kind: ConfigMap\n")
    git = ["git", "-C", tmp_path, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for step in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Add the driver")):
        subprocess.run([*git, *step], check=True, capture_output=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    assert commit_of([str(file)]) == head
    assert commit_of([str(file), "-"]) == f"{head}-dirty"
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w"):
        assert commit_of([str(file), f"/dev/fd/{reading}"]) == f"{head}-dirty"
