"""Read a Parquet folder and write a balanced one, without loading either whole.

python examples/balance_parquet.py SOURCE DESTINATION LABEL_COLUMN
"""

import argparse

import dask.dataframe as dd

import smote_geom.dask
from smote_geom import SmoteSimulator


def balance(source, destination, label):
    frame = dd.read_parquet(source)
    sampler = SmoteSimulator(random_state=0)
    X, y = smote_geom.dask.fit_resample(sampler, frame.drop(columns=label), frame[label])
    X.assign(**{label: y})[list(frame.columns)].to_parquet(destination, write_index=False)
    return sampler.sampling_strategy_


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("source", "destination", "label"):
        parser.add_argument(name)
    print("New rows by class:", balance(**vars(parser.parse_args())))
