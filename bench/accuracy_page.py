"""Print docs/accuracy.md from the classifier files: python bench/accuracy_page.py"""

from sitelens.core.classify.judge import reference

INTRODUCTION = """\
# Accuracy

This page is made from the files in `models/`, by the commands under
[calibration](method.md#calibration). The dashboard's Method page shows the same for the classifiers
in force.
"""

if __name__ == "__main__":
    print(INTRODUCTION, reference().accuracy.strip(), sep="\n")
