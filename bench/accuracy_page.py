"""Print docs/accuracy.md from the classifier files: python bench/accuracy_page.py"""

from sitelens.core.service.detection import get_reference

INTRODUCTION = """\
# Accuracy

This page is made from the files in `models/`, by the commands under
[calibration](method.md#calibration). The dashboard's Method page shows the same for the classifiers
in force.
"""

if __name__ == "__main__":
    print(INTRODUCTION, get_reference().accuracy.strip(), sep="\n")
