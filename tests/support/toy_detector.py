"""All that a new detector takes: one entry. Run as a script, it is the worker with that entry."""

from sitelens.core.profiles.detectors import DETECTORS, Detector

TOY = Detector("vowels", "Vowels", "The share of a's.", lambda e: e.text.count("a") / len(e.text))

if __name__ == "__main__":
    from sitelens.core.worker.__main__ import main

    DETECTORS.append(TOY)
    main()
