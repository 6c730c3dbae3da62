// Words that exports use in common languages, in lower case. A word is only ever one sign among others: no row is skipped
// for it alone, and a language that is missing here leads to a question where it would have led to an answer.

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(",").map((word) => word.trim()));

/** Each may also be the name of a customer or a product. */
export const TOTALS = setOf(`
  total, totals, totale, totali, totaal, totalt, totales, totaux, totais, toplam, sum, suma, summa, summe, summen, som,
  somma, somme, soma, gesamt, insgesamt, zusammen, ergebnis, overall, ensemble, razem, ogółem, łącznie, celkem, součet, spolu, összesen, yhteensä,
  i alt, ialt, ukupno, skupaj, kokku, kopā, iš viso, jumlah, tổng, tổng cộng, σύνολο, итого, итог, всего, всього, разом,
  общо, المجموع, الإجمالي, סה"כ, कुल, योग, รวม, 計, 计`);

/** Nothing but a total is called so. */
export const SURE_TOTALS = setOf(`
  subtotal, subtotals, sub-total, sub total, grand total, page total, sous-total, total général, total general,
  total geral, subtotale, totale generale, subtotaal, eindtotaal, zwischensumme, gesamtsumme, endsumme, gesamtergebnis,
  gesamtbetrag, delsumma, totalsumma, ara toplam, genel toplam, mezisoučet, общий итог, 合计, 总计, 小计, 合計, 総計,
  總計, 小計, 합계, 총계, 소계`);

/** Rows that a laboratory puts under its samples. */
export const STATISTICS = setOf(`
  mean, average, avg, median, sd, std, stdev, stddev, std dev, std. dev., standard deviation, sem, variance, rsd, %rsd,
  cv, %cv, min, minimum, max, maximum, count, standardabweichung, mittelwert, durchschnitt, moyenne, promedio,
  media, média, 平均`);

export const PAGES = setOf("page, seite, página, pagina, side, sida, sivu, strona, strana, sayfa, стр, страница");

/** What a statement has before and after its transactions. */
export const BALANCES = setOf(`
  balance, saldo, anfangssaldo, endsaldo, schlusssaldo, beginsaldo, eindsaldo, solde, kontostand, übertrag, остаток`);

/** What a line says that is about the file, or sums it up. */
export const REMARKS = BALANCES.union(setOf(`
  source, sources, quelle, quellen, fuente, fonte, bron, källa, kilde, źródło, zdroj, источник, note, notes, nota,
  notas, hinweis, anmerkung, anmerkungen, footnote, footnotes, примечание, copyright, disclaimer, generated, exported,
  printed, created, downloaded, extracted, updated, erstellt, gedruckt, stand, généré, édité, imprimé, generado, gerado,
  generato, end, ende, fin, fim, einde, eof, trailer, trl, rows, records, lines, entries, transactions, zeilen,
  datensätze, lignes, filas, registros, righe, count, anzahl, average, mean, durchschnitt, mittelwert, moyenne, promedio,
  min, minimum, max, maximum, forward, summary, zusammenfassung, resumen, resumo, riepilogo`));

/** Words that a statement has, and the name of a thing seldom does. */
export const CLAUSE_WORDS = setOf(`
  is, are, was, were, has, have, may, not, by, all, this, these, please, ist, sind, wird, werden, wurde, wurden, nicht,
  alle, est, sont, pas, tous, son, está, están, são, sono, zijn, niet`);

/** The same, in scripts that don't set words apart. */
export const REMARK_PARTS: readonly string[] = ["出典", "資料", "来源", "备注", "残高", "余额", "件数", "©"];

/** What columns of numbers and dates are called, and their cells never are. */
export const FIGURE_NAMES = setOf(`
  amount, price, cost, value, qty, quantity, count, sales, revenue, date, day, time, year, id, age, score, betrag, preis,
  wert, menge, anzahl, umsatz, datum, zeit, jahr, montant, prix, valeur, quantité, importe, precio, valor, cantidad,
  fecha, importo, prezzo, valore, quantità, data, bedrag, prijs, aantal, belopp, beløb, kwota, cena, сумма, цена, дата,
  количество, 金額, 金额, 数量, 日付, 日期`);

/** Units without a sign that gives them away, in their own letter case. */
export const UNITS = setOf(`
  g, kg, mg, ug, ng, t, m, km, cm, mm, um, nm, m2, m3, ha, l, L, ml, mL, dl, dL, s, ms, us, ns, min, h, hr, hrs, d, sec,
  seconds, hours, days, years, A, mA, V, mV, kV, W, kW, MW, Wh, kWh, MWh, Hz, kHz, MHz, J, kJ, N, kN, Pa, hPa, kPa, MPa,
  bar, mbar, psi, ppm, ppb, mol, mmol, mM, K, C, F, deg, degC, degF, Deg C, deg C, degrees, Volts, TS, RN, rpm, dB, NTU, AU, kB, MB, GB,
  tonnes, lb, lbs, oz, ft, in, mi, mph, kcal, pc, pcs, pcs., pieces, unit, units, ea, Stk, Stk., Stück, count, percent,
  number, Number, Anzahl, thousands, Thousands, millions, Millions, UTC, EUR, TEUR, Euro, USD, GBP, CHF, JPY, CNY, INR,
  CAD, AUD, BRL, PLN, SEK, NOK, DKK, CZK, RUB, 円, 元, 人, 個, 个, шт, шт., кг, руб, руб.`);

/** What heads a row of units in a column that has none. */
export const UNIT_LABELS = setOf(
  "unit, units, einheit, einheiten, unité, unités, unidad, unidades, unità, eenheid, enhet, 単位, 单位, text, id",
);
