package baseline;

import java.util.function.IntToDoubleFunction;

/** The two outside sources, with Credence's default point values and priors. */
enum Source {
  CENTRE(Vectors.RATINGS, new double[] {0, .25, .5, .75, 1},
      new double[] {.1, .2, .3, .2, .2}, new double[] {.1, .2, .2, .3, .2}),
  AUTHORITY(Vectors.REPORTS, new double[] {0, .2, .43, .67, 1},
      new double[] {.002, .006, .008, .01, .974}, new double[] {.002, .004, .008, .01, .976});

  private final int slot;
  private final double[] points, practitionerPrior, providerPrior;

  Source(int slot, double[] points, double[] practitionerPrior, double[] providerPrior) {
    this.slot = slot;
    this.points = points;
    this.practitionerPrior = practitionerPrior;
    this.providerPrior = providerPrior;
  }

  double total(IntToDoubleFunction counts) {
    double sum = 0;
    for (int i = 0; i < 5; i++) sum += counts.applyAsDouble(slot + i);
    return sum;
  }

  double points(IntToDoubleFunction counts) { return total(i -> points[i - slot] * counts.applyAsDouble(i)); }

  /** The point estimate of Eq. 4 and 10. */
  double estimate(boolean provider, Vectors v) {
    double[] prior = provider ? providerPrior : practitionerPrior;
    return (points(v::count) + 2 * points(i -> prior[i - slot])) / (total(v::count) + 2);
  }

  /** What an agent adds to the sums of Eq. 17: belief, uncertainty and 1, or zeros. */
  double[] comparison(boolean provider, Vectors v) {
    double own = v.count(0) + v.count(1), theirs = total(v::count);
    if (own < 6 || theirs == 0) return new double[3];
    double d = Math.abs((v.count(0) + 1) / (own + 2) - estimate(provider, v));
    double u = Math.min(1 - d, 2 / (Math.min(own, theirs) + 2));
    return new double[] {1 - d - u, u, 1};
  }
}
