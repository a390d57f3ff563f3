package baseline;

/** What follows from the order of an agent's evidence: its run of bad experiences, and its findings. */
final class History {
  /** The CUSUM, which is the highest sum of any stretch that ends with the newest experience. */
  double run;
  /** Whether an extreme or high report still stands. */
  boolean finding;
  /** What such reports add to the aged counts, since they do not age. */
  final double[] unaged = new double[Vectors.SLOTS];

  History(Vectors v, int month) {
    long[] marks = v.marks();
    double sum = 0;
    int[] standing = new int[Vectors.SLOTS];
    for (int i = marks.length - 1; i >= 0; i--) {
      long second = Vectors.secondOf(marks[i]);
      int slot = Vectors.slotOf(marks[i]), sign = Vectors.signOf(marks[i]);
      if (slot < Vectors.RATINGS) {
        sum += sign * (slot == Vectors.BAD ? 1.5 : -0.5);
      } else if (Times.age(second, month) < 24 || goodSince(marks, i) < 8) {
        standing[slot] += sign;
        unaged[slot] += sign * (1 - Vectors.weight(Times.age(second, month)));
      }
      if (i == 0 || Vectors.secondOf(marks[i - 1]) != second) run = Math.max(run, sum);
    }
    finding = standing[Vectors.REPORTS] + standing[Vectors.REPORTS + 1] > 0;
  }

  /** Counts the good experiences in the months after a mark's. */
  private static int goodSince(long[] marks, int at) {
    int month = Times.monthOf(Vectors.secondOf(marks[at])), good = 0;
    for (int i = marks.length - 1; Times.monthOf(Vectors.secondOf(marks[i])) > month; i--) {
      if (Vectors.slotOf(marks[i]) == Vectors.GOOD) good += Vectors.signOf(marks[i]);
    }
    return good;
  }
}
