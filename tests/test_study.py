import numpy as np
from scipy import stats

from experiments.study import leads


def test_with_two_arms_a_lead_has_the_paired_interval():
    samples = np.random.default_rng(0).normal(size=(2, 5))
    lead, margin = leads(samples)
    expected = stats.ttest_rel(samples[1], samples[0]).confidence_interval()
    np.testing.assert_allclose([lead[1] - margin, lead[1] + margin], expected)


def test_a_lead_s_interval_holds_the_truth_19_times_in_20():
    random, truth = np.random.default_rng(1), 10.0 * np.arange(9)[:, None]
    seeds = random.normal(0, 40, (3, 4000))
    lead, margin = leads(truth[..., None] + seeds + random.normal(0, 20, (9, 3, 4000)))
    assert abs(np.mean(abs(lead - truth)[1:] < margin) - 0.95) < 0.01
