"""Both papers' experiments, with their plots.

python -m tests.benchmarks.papers [OUT_DIR]
"""

from tests.benchmarks import chen_park, leung_gong

if __name__ == "__main__":
    chen_park.run(leung_gong.main, chen_park.main)
