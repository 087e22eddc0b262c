"""Writes lending.xlsx: 8,000 simulated applications, kept as an office keeps them. Needs openpyxl.

Men and women repay equally often, but the lender's `model` leans on years in one job, and the
simulated women have had more breaks in theirs.
"""

import numpy as np


def model(rows):
    """The chance of approval, for a frame or a mapping of columns."""
    years, income, debt = rows["Years in job"], rows["Income"], rows["Debt ratio"]
    score = 0.4 * (years - 5) + 1.2 * np.log(income / 40_000) - 5 * (debt - 0.35)
    return 1 / (1 + np.exp(-score - 0.5))


def main():
    from openpyxl import Workbook

    random, count = np.random.default_rng(0), 8000
    is_woman = random.random(count) < 0.45
    steadiness = random.normal(size=count)
    years = np.maximum(0, 7 + 2 * steadiness - 3 * is_woman + random.normal(0, 1.5, count)).round()
    income = np.exp(10.6 + 0.2 * steadiness + random.normal(0, 0.3, count)).round(-2)
    debt = (0.35 - 0.08 * steadiness + random.normal(0, 0.08, count)).clip(0, 1).round(2)
    repaid = random.random(count) < 1 / (1 + np.exp(-0.9 - 1.8 * steadiness))
    approved = model({"Years in job": years, "Income": income, "Debt ratio": debt}) > 0.5

    sheet = Workbook().active
    sheet.append(["Pilot year: every applicant got the loan, whatever the model advised"])
    sheet.append([])
    sheet.append(["Applicant", "Sex", "Years in job", "Income", "Debt ratio", "Approved", "Repaid"])
    for at in range(count):
        sex = "Female" if is_woman[at] else "Male"
        answers = ["Yes" if own[at] else "No" for own in (approved, repaid)]
        typed = sex.lower() if at % 50 == 0 else sex
        sheet.append([f"A-{at:05}", typed, years[at], income[at], debt[at], *answers])
    sheet.parent.save("lending.xlsx")


if __name__ == "__main__":
    main()
