package baseline;

import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.io.SerializedString;
import java.util.Locale;

/** One agent's score and verdict, and the evidence of the paper's overall opinion. */
final class Assessment {
  static final int UNRELIABLE = 0, UNCERTAIN = 1, RELIABLE = 2;

  final double score;
  final int verdict;
  final double r, s, baseRate;
  /** One reason, as JSON. Credence words several, chosen by the evidence; this is about as long as its usual one. */
  final SerializableString reason;

  Assessment(boolean provider, Vectors v, double community, double[] trust) {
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

    double ratings = 0.5 * Source.CENTRE.total(v::aged), liked = 0.5 * Source.CENTRE.points(v::aged);
    double cleared = v.aged(Vectors.REPORTS + 4), faults = 2 * (Source.AUTHORITY.total(v::aged) - Source.AUTHORITY.points(v::aged));
    double ofRatings = discount(ratings, Math.min(0.8, trust[Source.CENTRE.ordinal()]));
    double ofReports = discount(cleared + faults, provider ? 0.7 : 0.9);
    double good = v.aged(0) + ofRatings * liked + ofReports * cleared;
    double bad = v.aged(1) + ofRatings * (ratings - liked) + ofReports * faults;
    boolean barred = !provider && v.seriousReports() > 0 || round(faults - v.aged(0)) >= 1.5;
    score = round((good + 2 * community) / (good + bad + 2));
    verdict = score < 0.5 && round(bad) >= 1.5 ? UNRELIABLE : score >= 0.7 && round(good) >= 1.5 && !barred ? RELIABLE : UNCERTAIN;

    reason = new SerializedString(String.format(Locale.ROOT,
        "{\"code\":\"%s_experiences\",\"text\":\"Our staff recorded %.0f good experiences and %.0f bad with the %s.\"}",
        verdict == RELIABLE ? "good" : "bad", ownR, ownS, provider ? "provider" : "practitioner"));
  }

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
