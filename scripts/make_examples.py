"""Write the synthetic example tables from fixed seeds.

Usage: python scripts/make_examples.py [OUTPUT_DIRECTORY]
"""

import csv
import random
import sys
from collections.abc import Iterator
from pathlib import Path


def generate_customers(row_count: int = 1000, seed: int = 1) -> Iterator[list[object]]:
    """Yield shop customers, about a quarter of them frequent. `color_favorito` is noise."""
    rng = random.Random(seed)
    yield ["id", "edad", "gasto_medio", "distancia_km", "zona", "tarjeta", "color_favorito", "tipo"]
    for customer_id in range(1, row_count + 1):
        age = round(rng.triangular(18, 85, 38))
        spending = round(rng.lognormvariate(3.4, 0.6), 2)
        distance = round(rng.expovariate(1 / 6), 1)
        area = rng.choice(["centro", "costa", "montaña", "polígono"])
        has_card = rng.random() < 0.4
        if has_card:
            probability = 0.85 if distance < 5 else 0.7 if spending > 50 else 0.12
        else:
            probability = 0.75 if area == "centro" and age > 50 else 0.05
        yield [
            customer_id,
            "" if rng.random() < 0.04 else age,
            "" if rng.random() < 0.02 else spending,
            distance,
            "" if rng.random() < 0.03 else area,
            "sí" if has_card else "no",
            rng.choice(["azul", "marrón", "rojo", "verde"]),
            "frecuente" if rng.random() < probability else "ocasional",
        ]


def generate_apples(row_count: int = 2000, seed: int = 2) -> Iterator[list[object]]:
    """Yield apples by days since picking. The stale and the good ones overlap."""
    rng = random.Random(seed)
    yield ["días", "estado"]
    for _ in range(row_count):
        is_stale = rng.random() < 0.4
        days = rng.gauss(17, 3.5) if is_stale else rng.gauss(9, 3)
        yield [round(abs(days), 1), "añeja" if is_stale else "no añeja"]


def generate_houses(row_count: int = 200, seed: int = 3) -> Iterator[list[object]]:
    """Yield house sales whose price depends on size, district and condition. `door` is noise."""
    rng = random.Random(seed)
    unit_prices = {"center": 3400, "coast": 3000, "suburb": 2000, "village": 1400}
    factors = {"poor": 0.7, "fair": 0.8, "good": 1.05, "excellent": 1.15}
    yield ["size_m2", "district", "condition", "age", "door", "price"]
    for _ in range(row_count):
        size, age = round(rng.triangular(40, 200, 80)), rng.randrange(80)
        district, condition = rng.choice(list(unit_prices)), rng.choice(list(factors))
        price = size * unit_prices[district] * factors[condition] * (1 - age / 800)
        yield [
            size,
            district,
            condition,
            "" if rng.random() < 0.03 else age,
            rng.choice(["blue", "green", "white"]),
            round(price * rng.lognormvariate(0, 0.2) / 500) * 500,
        ]


def main() -> None:
    output_directory = (
        Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "data"
    )
    tables = {
        "clientes": generate_customers(),
        "manzanas": generate_apples(),
        "houses": generate_houses(),
    }
    for name, table in tables.items():
        with (output_directory / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)


if __name__ == "__main__":
    main()
