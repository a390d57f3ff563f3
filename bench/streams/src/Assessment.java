package baseline;

import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.io.SerializedString;
import java.util.Locale;
import java.util.function.IntToDoubleFunction;

/** One agent's score and verdict, and the evidence of the paper's overall opinion. */
final class Assessment {
  static final int UNRELIABLE = 0, UNCERTAIN = 1, RELIABLE = 2;

  /** The counts that it was made from. */
  final Vectors vectors;
  final double score;
  final int verdict;
  final boolean rated;
  final double r, s, baseRate;
  /** One reason, as JSON. Credence words several, chosen by the evidence; this is about as long as its usual one. */
  final SerializableString reason;

  Assessment(boolean provider, Vectors v, int month, double community, double[] trust) {
    vectors = v;
    double ownR = v.count(0), ownS = v.count(1);
    double sumR = ownR, sumS = ownS, weighted = community * (ownR + ownS), plain = community;
    for (Source source : v.recentExperiences() >= 6 ? new Source[0] : Source.values()) {
      double n = source.total(v::count), estimate = source.estimate(provider, v), kept = n * discount(n, trust[source.ordinal()]);
      sumR += kept * estimate;
      sumS += kept * (1 - estimate);
      weighted += kept * estimate;
      plain += estimate;
    }
    r = sumR;
    s = sumS;
    baseRate = r + s > 0 ? weighted / (r + s) : plain / 3;

    History history = new History(v, month);
    IntToDoubleFunction aged = slot -> v.aged(slot) + history.unaged[slot];
    double cleared = v.aged(Vectors.REPORTS + 4), faults = 2 * (Source.AUTHORITY.total(aged) - Source.AUTHORITY.points(aged));
    double ofReports = discount(cleared + faults, provider ? 0.7 : 0.9);
    double good = v.aged(Vectors.GOOD) + ofReports * cleared, bad = v.aged(Vectors.BAD) + ofReports * faults, merit = score(good, bad);
    boolean onRun = history.run >= (provider ? 24 : 6.5), inFavour = round(good) >= 1.5;
    boolean doubted = !provider && history.finding || round(faults - v.aged(Vectors.GOOD)) >= 1.5 || merit < 0.75 && (inFavour || round(bad) > 0);
    verdict = onRun || merit < 0.66 && round(bad) >= 1.5 ? UNRELIABLE : inFavour && !doubted ? RELIABLE : UNCERTAIN;
    rated = verdict != UNCERTAIN || doubted;

    double ratings = 0.5 * Source.CENTRE.total(aged), liked = 0.5 * Source.CENTRE.points(aged);
    double ofRatings = discount(ratings, Math.min(0.1, trust[Source.CENTRE.ordinal()]));
    score = Math.min(score(good + ofRatings * liked, bad + ofRatings * (ratings - liked)), onRun ? 0.594 : 1);

    reason = new SerializedString(String.format(Locale.ROOT,
        "{\"code\":\"%s_experiences\",\"text\":\"Our staff recorded %.0f good experiences and %.0f bad with the %s.\"}",
        verdict == RELIABLE ? "good" : "bad", ownR, ownS, provider ? "provider" : "practitioner"));
  }

  private static double score(double good, double bad) { return round((good + 4 * 0.9) / (good + bad + 4)); }

  /** The share of n pieces of evidence that is left after discounting by p (Eq. 20). */
  private static double discount(double n, double p) { return 2 * p / (2 + n * (1 - p)); }

  /** Eq. 11. */
  static double fused(Assessment a, Assessment b) {
    double n = a.r + a.s + b.r + b.s;
    double baseRate = n > 0 ? (a.baseRate * (a.r + a.s) + b.baseRate * (b.r + b.s)) / n : (a.baseRate + b.baseRate) / 2;
    return round((a.r + b.r + 2 * baseRate) / (n + 2));
  }

  private static double round(double x) { return Math.rint(x * 1e9) / 1e9; }
}
