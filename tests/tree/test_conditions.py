from tests.support import run_command, train_table, write_columns, write_file


def test_rules_merge_conditions_and_state_fallback_once():
    ages = list(range(100))
    train_table(
        write_columns({"edad": ages, "y": ["sí" if 18 < age <= 35 else "no" for age in ages]}),
        "--algorithm id3",
    )
    assert run_command("show --rules").stdout.splitlines()[1:] == [
        "[2] if edad ≤ 18.5 then y = no (19 rows, 100%)",
        "[3] if 18.5 < edad ≤ 35.5 then y = sí (17 rows, 100%)",
        "[4] if edad > 35.5 then y = no (64 rows, 100%)",
        "A missing value that a split does not mention follows its default branch, the largest in "
        "training.",
    ]


def test_reason_is_leaf_rule_with_fallback_mark():
    train_table("golf.csv")
    table = write_file(
        "Día,Humedad,Viento / Soleado,alta,débil / ,normal,débil / niebla,alta,débil"
    )
    assert [row["reason"] for row in run_command(f"predict {table} --explain").rows] == [
        "Día = Soleado and Humedad = alta",
        "Día = Soleado and Humedad = normal [fallback]",
        "Día is any other value [fallback]",
    ]


def test_show_selects_subtree_and_limits_depth():
    train_table("golf.csv")
    assert run_command("show --node 4").stdout.splitlines()[1:] == [
        "[4] Día = lluvioso: 5 rows (si 3, no 2)",
        "├─ [5] Viento = débil → si (3 rows, 100%)",
        "└─ [6] Viento = fuerte → no (2 rows, 100%)",
    ]
    assert "[4] Día = lluvioso … 2 leaves (5 rows)" in run_command("show --depth 1").stdout
    assert "no node 8" in run_command("show --node 8", exit_code=2).stderr
