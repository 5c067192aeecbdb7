"""`sherpa load`. It reads its input once, into sorted spills on local disk, and then writes those.

`inputs` cuts the input into pieces, `gathering` spills each, and `census` judges the whole: that
is `preparing`. Only then does `loader` have `placing` cut shards, and `writing` send records.
"""
