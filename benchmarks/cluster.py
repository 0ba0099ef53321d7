"""Fitting from Parquet on a local Dask cluster: beside Spark MLlib and XGBoost, beyond memory, and as rows grow."""

import argparse
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl
import psutil
from distributed import Client, LocalCluster

import boxwood as bw
from benchmarks.timing import duration, in_new_process, markdown
from boxwood.distributed.learner import DistributedLearner

NAMES = [f"x{number}" for number in range(20)]
ROWS_PER_FILE, DEPTH, BINS = 250_000, 8, 256
WORKERS = psutil.cpu_count()
SMALL_MEMORY = 900_000_000  # for each worker


def table(seed, rows=ROWS_PER_FILE):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, len(NAMES)))
    score = X[:, :6] @ np.linspace(1, 0.3, 6) + X[:, 6] * X[:, 7] + np.sin(3 * X[:, 8]) + rng.normal(size=rows) / 2
    return pl.DataFrame(X, NAMES).with_columns(y=(score > 0).astype(np.int32))


def files(folder, rows):
    paths = [folder / f"{number}.parquet" for number in range(rows // ROWS_PER_FILE)]
    for number, path in enumerate(paths):
        if not path.exists():
            table(number).write_parquet(path, compression="snappy")
    return list(map(str, paths))


@contextmanager
def cluster(memory_limit="auto"):
    place = LocalCluster(n_workers=WORKERS, threads_per_worker=1, memory_limit=memory_limit, dashboard_address=None)
    with place, Client(place) as client:
        yield client


def fit_boxwood(paths, model=None):
    frame = dd.read_parquet(paths)
    return (model or bw.DecisionTreeClassifier(max_depth=DEPTH)).fit(frame[NAMES], frame["y"]).predict


def fit_xgboost(paths):
    from xgboost.dask import DaskXGBClassifier

    frame, model = dd.read_parquet(paths).persist(), DaskXGBClassifier(n_estimators=1, max_depth=DEPTH, max_bin=BINS)
    booster = model.fit(frame[NAMES], frame["y"]).get_booster()
    return lambda X: booster.inplace_predict(X) > 0.5


def fit_spark(paths):
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    settings = {"spark.driver.memory": "12g", "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    spark = SparkSession.builder.master(f"local[{WORKERS}]").config(map=settings).getOrCreate()
    vectors = VectorAssembler(inputCols=NAMES, outputCol="features").transform
    model = DecisionTreeClassifier(labelCol="y", maxDepth=DEPTH, maxBins=BINS).fit(vectors(spark.read.parquet(*paths)))
    return lambda X: model.transform(vectors(spark.createDataFrame(X))).select("prediction").toPandas()["prediction"]


def timed(fit, paths, *arguments):
    start = time.perf_counter()
    predict = fit(paths, *arguments)
    seconds, later = time.perf_counter() - start, table(10**6, 50_000).to_pandas()
    return seconds, np.mean(predict(later[NAMES]) == later["y"])


def warm_and_timed(fit, paths):
    fit(paths[:4])
    return min(timed(fit, paths) for _ in range(2))


def on_dask(fit, paths):
    with cluster():
        return warm_and_timed(fit, paths)


def beside_peers(folder):
    paths = files(folder, 5_000_000)
    results = {
        "Boxwood": in_new_process(on_dask, fit_boxwood, paths),
        "Spark MLlib": in_new_process(warm_and_timed, fit_spark, paths),
        "XGBoost on Dask, one tree": in_new_process(on_dask, fit_xgboost, paths),
    }
    ours = results["Boxwood"][0]
    return [
        {"library": name, "fit": duration(seconds), "over ours": f"{seconds / ours:.1f}", "accuracy": f"{score:.4f}"}
        for name, (seconds, score) in results.items()
    ]


@contextmanager
def peak_memory(pids):
    """Of each process, sampled."""
    processes, peaks, is_over = list(map(psutil.Process, pids)), np.zeros(len(pids)), threading.Event()

    def watch():
        while not is_over.wait(0.02):
            np.maximum(peaks, [process.memory_info().rss for process in processes], out=peaks)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        is_over.set()
        watcher.join()


def in_small_memory(paths):
    with cluster(SMALL_MEMORY) as client:
        fit_boxwood(paths[:4])
        with peak_memory([psutil.Process().pid, *client.run(lambda: psutil.Process().pid).values()]) as peaks:
            seconds, _ = timed(fit_boxwood, paths)
    size = sum(Path(path).stat().st_size for path in paths)
    return {
        "rows": f"{len(paths) * ROWS_PER_FILE:,}",
        "Parquet": f"{size / 1e9:.1f} GB",
        "over the workers' limit": f"{size / WORKERS / SMALL_MEMORY:.1f}",
        "fit": duration(seconds),
        "driver's peak": f"{peaks[0] / 1e6:.0f} MB",
        "a worker's peak": f"{peaks[1:].max() / 1e6:.0f} MB",
    }


def beyond_memory(folder):
    rows = 2_000_000 * WORKERS
    return [in_new_process(in_small_memory, files(folder, size)) for size in (rows, 10 * rows)]


def traffic(folder):
    """What Dask says it moved in each pass, between workers and to the driver, beside the bound in the docs."""
    lines, ask = [], DistributedLearner._sum_batch
    with cluster() as client:

        def moved():
            return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())

        def measured(learner, request):
            before, sums = moved(), ask(learner, request)
            bound = len(learner.blocks) * len(sums.histograms) * request.format.bytes_per_node
            line = {"nodes": len(sums.histograms), "blocks": len(learner.blocks), "formula": f"{bound / 1e6:.1f} MB"}
            lines.append(line | {"moved": f"{(moved() - before) / 1e6:.1f} MB"})
            return sums

        DistributedLearner._sum_batch = measured
        fit_boxwood(files(folder, 5_000_000))
        DistributedLearner._sum_batch = ask
    return lines


def forests(folder):
    paths, model = files(folder, 1_000_000), bw.RandomForestClassifier(10, random_state=0)

    def fit_in_memory(paths, model):
        frame = pl.read_parquet(paths)
        return model.fit(frame[NAMES], frame["y"]).predict

    with cluster():
        fit_boxwood(paths[:2], model), fit_in_memory(paths[:1], model)
        results = {"Dask": timed(fit_boxwood, paths, model), "in memory": timed(fit_in_memory, paths, model)}
    return [
        {"ten trees": name, "fit": duration(seconds), "accuracy": f"{score:.4f}"}
        for name, (seconds, score) in results.items()
    ]


def main():
    parts = {"peers": beside_peers, "memory": beyond_memory, "traffic": traffic, "forests": forests}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().only:
            print(markdown(parts[name](Path(folder))), flush=True)


if __name__ == "__main__":
    main()
