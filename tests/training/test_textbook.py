"""Results that students compute by hand."""

import pytest

from tests.support import run_command, train_table

# The numeric weather table of Quinlan's C4.5.
WEATHER = """outlook,temperature,humidity,windy,play
sunny,85,85,FALSE,no / sunny,80,90,TRUE,no / overcast,83,86,FALSE,yes / rainy,70,96,FALSE,yes
rainy,68,80,FALSE,yes / rainy,65,70,TRUE,no / overcast,64,65,TRUE,yes / sunny,72,95,FALSE,no
sunny,69,70,FALSE,yes / rainy,75,80,FALSE,yes / sunny,75,70,TRUE,yes / overcast,72,90,TRUE,yes
overcast,81,75,FALSE,yes / rainy,71,91,TRUE,no"""
# The employee table of Han and Kamber's Data Mining.
EMPLOYEES = """department,age,salary,count,status
sales,31-35,46K-50K,30,senior / sales,26-30,26K-30K,40,junior / sales,31-35,31K-35K,40,junior
systems,21-25,46K-50K,20,junior / systems,31-35,66K-70K,5,senior / systems,26-30,46K-50K,3,junior
systems,41-45,66K-70K,3,senior / marketing,36-40,46K-50K,10,senior
marketing,31-35,41K-45K,4,junior / secretary,46-50,36K-40K,4,senior
secretary,26-30,26K-30K,6,junior"""


@pytest.mark.parametrize(("algorithm", "threshold"), [("c45", 75), ("id3", 77.5)])
def test_weather_tree(algorithm, threshold):
    summary = train_table(WEATHER, f"--algorithm {algorithm}")
    splits = [
        (node["attribute"], node.get("threshold"))
        for node in summary["nodes"]
        if "branches" in node
    ]
    assert splits == [("outlook", None), ("windy", None), ("humidity", threshold)]
    assert summary["leaves"] == 5


def test_every_threshold_has_its_gain():
    train_table(WEATHER, "--algorithm id3")
    (table,) = run_command("show --gains --thresholds --node 0 --json").json["gains"]
    (candidate,) = (entry for entry in table["candidates"] if entry["attribute"] == "temperature")
    remainders = {entry["threshold"]: entry["remainder"] for entry in candidate["thresholds"]}
    assert len(remainders) == 11
    assert remainders[71.5] == pytest.approx(0.939, abs=5e-4)
    assert remainders[84] == pytest.approx(candidate["remainder"])


def test_weighted_employee_gains():
    (table, *_) = train_table(EMPLOYEES, "--algorithm id3 --weight count")["gains"]
    gains = {entry["attribute"]: round(entry["gain"], 4) for entry in table["candidates"]}
    assert (table["rows"], table["chosen"]) == (165, "salary")
    assert gains == {"salary": 0.5375, "age": 0.4247, "department": 0.0486}
