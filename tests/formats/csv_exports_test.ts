import assert from "node:assert/strict";
import { heap } from "../../src/bytes/arena.ts";
import { PADDING } from "../../src/bytes/bytes.ts";
import { chunkOf, decodeAlone, Decoder } from "../../src/formats/blocks/decoder.ts";
import { decode, readerOf, utf8 } from "../support/formats.ts";

// Each export is written with a mark before every line: `H` for the header, `+` for a record and `-` for anything else.
// It must read as its header and records alone do.
const EXPORTS = {
  "a German statement with padded details": `
    - Statement;;
    - IBAN;DE02;
    H Date;Text;Amount
    + 01.03.2026;Rent;-850,00`,
  "a German statement in quotes, with balances": `
    - "Kontonummer:";"DE02 1203 0000 0000 2020 51 / Girokonto";
    - ""
    - "Von:";"01.03.2026";
    - "Bis:";"31.03.2026";
    - "Kontostand vom 31.03.2026:";"1.204,17 EUR";
    - ""
    H "Buchungstag";"Wertstellung";"Buchungstext";"Auftraggeber";"Betrag (EUR)";
    + "02.03.2026";"02.03.2026";"Lastschrift";"Stadtwerke";"-84,00";
    + "15.03.2026";"16.03.2026";"Kartenzahlung";"TOTAL";"-61,20";
    + "30.03.2026";"30.03.2026";"Gehalt";"Muster GmbH";"2.410,55";
    -
    - "Alter Kontostand";"-1.061,18 EUR";`,
  "a German statement with more details than bookings": `
    - Umsatzanzeige;Datei erstellt am: 02.04.2026 09:14
    -
    - IBAN;DE12 5001 0517 0648 4898 90
    - Kontoname;Girokonto
    - Bank;Musterbank
    - Kunde;Erika Muster
    - Zeitraum;01.03.2026 - 31.03.2026
    - Saldo;1.523,10;EUR
    -
    - Sortierung;Datum absteigend
    -
    - In der CSV-Datei finden Sie alle bereits gebuchten Umsätze. Die vorgemerkten werden nicht aufgenommen, auch wenn sie angezeigt werden.
    -
    H Buchung;Valuta;Empfänger;Verwendungszweck;Saldo;Währung;Betrag;Währung
    + 30.03.2026;30.03.2026;Bäckerei;Brot;1.523,10;EUR;-4,20;EUR
    + 28.03.2026;28.03.2026;Vermieter;Miete April;1.527,30;EUR;-850,00;EUR`,
  "an American statement with a summary above": `
    - Description,,Summary Amt.
    - Beginning balance as of 03/01/2026,,"1,000.00"
    - Total credits,,"2,500.00"
    - Total debits,,-120.50
    - Ending balance as of 03/31/2026,,"3,379.50"
    -
    H Date,Description,Amount,Running Bal.
    + 03/14/2026,PAYROLL,"2,500.00","3,500.00"
    + 03/20/2026,GROCER,-120.50,"3,379.50"`,
  "a British statement with balances in the column of dates": `
    - Account Name:,Current account
    - Account Balance:,£410.10
    H Date,Type,Description,Paid out,Paid in
    - Opening balance,,,,£100.00
    + 13 Mar 2026,Debit,Bakery,£4.90,
    + 14 Mar 2026,Credit,Salary,,£320.00
    + 15 Mar 2026,Debit,Total,£5.00,
    - Closing balance,,,,£410.10`,
  "a French statement": `
    - Téléchargement du 02/04/2026;;;
    - ;;;
    - M. DUPONT JEAN;;;
    - Compte courant n° 12345678901;;;
    - Solde au 31/03/2026;1 234,56 €;;
    - ;;;
    H Date;Libellé;Débit euros;Crédit euros
    + 30/03/2026;CARTE TOTAL;54,10;
    + 28/03/2026;VIREMENT SALAIRE;;2 100,00
    + 13/03/2026;PRLV EDF;61,00;
    - ;Total des opérations;115,10;2 100,00`,
  "an Indian statement with rules": `
    - STATE BANK,,,,
    - Account No :,000123456,,,
    - Statement From :,01/03/26,To :,31/03/26,
    H Date,Narration,Withdrawal,Deposit,Balance
    - ********,**********,********,********,********
    + 13/03/26,UPI-TEA,20.00,,"1,00,980.00"
    + 14/03/26,NEFT,,500.00,"1,01,480.00"
    - ********,**********,********,********,********
    - ,,,,
    - This is a computer generated statement and does not require a signature.,,,,
    - --- End Of Statement ---,,,,`,
  "a Chinese statement": `
    - 交易记录明细查询
    - 账号:[user@example.com]
    - 起始日期:[2026-03-01 00:00:00]    终止日期:[2026-04-01 00:00:00]
    - ---------------------------------交易记录明细列表------------------------------------
    H 交易时间,交易对方,商品名称,金额（元）
    + 2026-03-02 10:11:12,便利店,饮料,6.50
    + 2026-03-05 18:00:01,书店,图书,42.00
    - ------------------------------------------------------------------------------------
    - 共2笔记录
    - 已支出:2笔,48.50元
    - 导出时间:[2026-04-02 09:00:00]`,
  "a Japanese sales report": `
    - 売上一覧表,,
    - 2026年3月,,
    H 商品,数量,金額
    - ,個,円
    + りんご,3,450
    + みかん,10,800
    - 小計,13,1250
    + 牛乳,2,396
    - 小計,2,396
    - 合計,15,1646`,
  "a Russian report": `
    - Отчёт о продажах за март 2026;;
    H Товар;Количество;Сумма
    + Гвозди;100;250,50
    + Шурупы;40;99,90
    - Итого;140;350,40`,
  "a Brazilian statement": `
    - Extrato de conta corrente
    - Agência;1234
    - Conta;56789-0
    H Data;Histórico;Valor
    - Saldo anterior;;100,00
    + 13/03/2026;PIX recebido;250,00
    + 14/03/2026;Tarifa;-12,90
    - Total;;237,10`,
  "a table whose total comes first": `
    - Table 1. Population
    H Region,2024,2025
    - Total,30,33
    + North,10,11
    + South,20,22`,
  "a bare total": `
    H item,price
    + a,1
    + b,2
    - Total,3`,
  "a spreadsheet's subtotals": `
    H Region,Seller,Sales
    + North,Ada,10
    + North,Ben,20
    - North Total,,30
    + South,Cy,5
    - South Total,,5
    - Grand Total,,35`,
  "subtotals that name their group": `
    H region,item,sales
    + North,a,10
    + North,b,20
    - North,Subtotal,30
    + South,a,7
    + South,b,8
    - South,Subtotal,15
    - ,Total,45`,
  "a total without a label": `
    H sku,name,qty,amount
    + A-1,Nail,3,4.50
    + A-2,Bolt,10,12.25
    - ,,13,16.75`,
  "a total that is off by a rounding, with an average": `
    H product,qty,price,net
    + Tea,3,1.11,3.33
    + Jam,3,1.11,3.33
    + Oil,3,1.11,3.33
    - TOTAL,9,,10.00`,
  "a total with currency signs": `
    H Item,Cost
    + Desk,"$1,200.00"
    + Refund,($50.25)
    - Total:,"$1,149.75"`,
  "a printed report of several pages": `
    - Acme Ltd - Stock list,,Page 1
    H Code,Item,Count
    + 101,Nail,1200
    + 102,Bolt,300
    - Page 1 of 2,,
    - ,,
    - Acme Ltd - Stock list,,Page 2
    H Code,Item,Count
    + 103,Nut,45
    - Page 2 of 2,,
    - *** End of report ***,,`,
  "page lines under names": `
    H name,city,age
    + Ada,Rome,36
    - Seite 1 von 2
    H name,city,age
    + Ben,Oslo,7
    - Page 2,,`,
  "files that were joined, each with its total": `
    H item,price
    + a,1
    + b,2
    - Total,3
    - \ufeffitem,price
    + c,4
    + d,5
    - Total,9`,
  "a repeated header over only text": `
    H Name,City
    + Ada,Rome
    H Name,City
    + Ben,Oslo`,
  "a customer system's footer": `
    H "Account","Owner","Amount"
    + "Total","Ada","120"
    + "Acme","Ben","80"
    -
    -
    - "Open deals by owner"
    - "Copyright (c) 2000-2026 Example, inc. All rights reserved."
    - "Confidential Information - Do Not Distribute"
    - "Generated By:  Ada Lovelace  4/2/2026 9:14 AM"
    - "Example Ltd"`,
  "the output of a database's shell": `
    H id,name
    - --,----
    + 1,Ada
    + 2,Ben
    -
    - (2 rows affected)`,
  "a count of rows": `
    H id|name|city
    + 1|Ada|Rome
    + 2|Ben|Oslo
    - TRAILER|2`,
  "a fence of Markdown": `
    - \`\`\`csv
    H item,qty
    + Nail,3
    + Bolt,7
    - \`\`\``,
  "an instrument's sections": `
    - [Header]
    - Instrument,UV-1900
    - Operator,mk
    - Date,2026-03-14
    - Scan speed,Fast
    - [Data]
    H Wavelength,Absorbance
    - nm,AU
    + 400.0,0.112
    + 401.0,0.118
    + 402.0,0.125`,
  "a logger with units and a row of details": `
    - "TOA5","Station1","CR1000","1234"
    H "TIMESTAMP","RECORD","AirT","RH","Wind"
    - "","","Deg C","%","m/s"
    + "2026-03-14 10:00:00",1,12.5,61,3.2
    + "2026-03-14 10:10:00",2,12.9,60,2.8`,
  "a logger whose first row is wider": `
    - "TOA5","Station","CR1000","1234","Std.32","CPU:x.CR1","5678","Table1"
    H "TIMESTAMP","RECORD","BattV","AirT"
    - "TS","RN","Volts","Deg C"
    - "","","Min","Avg"
    + "2026-01-01 00:00:00",0,12.5,-1.5
    + "2026-01-01 01:00:00",1,12.4,2.5`,
  "a statement that closes with a short row": `
    H Buchungstag;Wert;Text;Soll;Haben;Art;Währung
    + 01.12.2025;01.12.2025;Miete;-800,00;;Lastschrift;EUR
    + 15.12.2025;15.12.2025;Lohn;;2.000,00;Gutschrift;EUR
    - Kontostand;31.12.2025;;;2.179,50;EUR`,
  "samples with a round mean set apart": `
    H sample,v
    + A,1.0
    + B,2.0
    + C,6.0
    -
    - Average,3.0`,
  "laboratory results with units in brackets": `
    - Prüfbericht Nr.\t2026-0412
    - Auftraggeber\tStadtwerke
    -
    H Probe\tpH\tNitrat\tLeitfähigkeit
    - \t[-]\t[mg/l]\t[µS/cm]
    + P1\t7,2\t12,5\t540
    + P2\t6,9\t<0,5\t610
    -
    - Die Ergebnisse beziehen sich nur auf die untersuchten Proben.`,
  "samples with their statistics": `
    H Sample,Conc,Vol
    - ,mg/mL,uL
    + S1,1.2,10
    + S2,1.4,20
    - Mean,1.3,15
    - SD,0.14,7.1`,
  "a list with its count": `
    - Staff list
    H Name,Email
    + Ada,ada@example.org
    + Ben,ben@example.org
    - Total,2`,
  "a statement with a summary below": `
    H Date,Memo,Amount
    + 2026-03-01,Tea,5
    + 2026-03-02,Jam,6
    - ,,11
    -
    - Summary,,
    - Credits,,11
    - Debits,,0`,
  "units over one record": `
    H time,temp
    - s,°C
    + 0,20.5`,
  "two columns under two columns": `
    - Sample,17
    - Runs,3
    -
    H Time,Signal
    + 0.0,1.5
    + 0.5,1.9`,
  "a statistical office's table with footnotes": `
    - Tabelle: 12411-0010;;;
    - Bevölkerung: Bundesländer, Stichtag;;;
    - Fortschreibung des Bevölkerungsstandes;;;
    H Land;31.12.2023;31.12.2024;31.12.2025
    + Bremen;691703;704881;706000
    + Hamburg;1910160;1862565;1870000
    - Insgesamt;2601863;2567446;2576000
    - __________;;;
    - Ab 2022: Ergebnisse auf Grundlage des Zensus.;;;
    - © Statistisches Amt, 2026;;;
    - Stand: 02.04.2026 / 09:14:00;;;`,
  "indicators by year under their source": `
    - "Data Source","Development Indicators",
    -
    - "Last Updated Date","2026-03-28",
    -
    H "Country Name","Country Code","2023","2024",
    + "Aruba","ABW","107359","107624",
    + "Angola","AGO","36749906","",`,
  "a table with its source below": `
    - Table 3: Households by region, England, 2025
    -
    H Region,Households
    + North East,1200
    + London,3600
    - Source: Survey of Housing,
    - Note: figures are rounded to the nearest hundred.,`,
  "a title with more commas than the table": `
    - Sales by region, quarter, product, and channel
    H Region,Sales
    + North,10
    + South,20`,
  "group names above the names": `
    - Details,,Values,
    H date,item,qty,price
    + 2026-01-02,Nail,3,1.50
    + 2026-01-13,Bolt,10,12.25`,
  "details above only text": `
    - Exported:,2026-04-02,
    - By:,Ada,
    H Name,City,Team
    + Ada,Rome,Red
    + Ben,Oslo,Blue
    - ,,
    - Generated on 2026-04-02,,`,
};

/** These stop the run by default, and read as marked once the advice to set `extra_rows: skip` is followed. */
const SETTLED_BY_SKIPPING = {
  "a statement between rules, with a summary table": `
    - Example Bank Ltd.,,,,
    - ********,********,********,********,********
    H Date,Narration,Withdrawal,Deposit,Balance
    - ********,********,********,********,********
    + 01/12/25,UPI-A,250.00,,9750.00
    + 15/12/25,SAL,,50000.00,59750.00
    + 20/12/25,UPI-B,100.00,,59650.00
    - ********,********,********,********,********
    -
    - STATEMENT SUMMARY :-,,,,
    - Opening Balance,Dr Count,Debits,Credits,Closing Bal
    - 10000.00,2,350.00,50000.00,59650.00`,
  "a second table as wide as the first": `
    H id,qty
    + 1,2
    + 3,4
    + 5,6
    -
    - day,rate
    - 1,5
    - 2,6`,
  "a header in another order": `
    H id,qty
    + 1,2
    + 3,4
    - qty,id
    - 5,6`,
  "a narrower table between two pages": `
    H Date,Text,Amount
    + 2026-03-01,Tea,5
    + 2026-03-02,Jam,6
    -
    - Kind,Share
    - Food,100
    + 2026-03-03,Oil,7`,
  "a second table that ends where the header comes again": `
    H Date,Text,Amount
    + 2026-03-01,Tea,5
    + 2026-03-02,Jam,6
    -
    - Opening,Debits,Closing
    - 100,11,89
    H Date,Text,Amount
    + 2026-04-01,Oil,7`,
  "a summary table under its heading": `
    H Name,City,Amount
    + Ada,Rome,5
    + Ben,Oslo,6
    + Cy,Ulm,9
    -
    - Summary,,
    - City,Count,Amount
    - Rome,1,5`,
  "counts under a table of only text": `
    H Name,City,Team
    + Ada,Rome,Red
    + Ben,Oslo,Blue
    + Cy,Ulm,Blue
    -
    - Team,Count,
    - Red,1,`,
  "labels under the header": `
    H GEO_ID,NAME,B01001_001E
    - Geography,Area name,Estimate!!Total:
    + 0400000US01,Alabama,5108468
    + 0400000US02,Alaska,733406`,
  "a series under its description": `
    H Title,Annual rate
    - Series,D7G7
    - PreUnit,
    - Unit,%
    - Release date,17-12-2025
    - Important notes,
    + 2023,7.3
    + 2024,2.5
    + 2024 Q1,3.5`,
  "balances with dates of their own": `
    H Tag;Empfänger;Umsatz
    + 01.12.2025;A;-800,00
    + 15.12.2025;B;2.000,00
    -
    - 01.12.2025;Anfangssaldo;1.000,00
    - 31.12.2025;Endsaldo;2.200,00`,
  "a last row that is the sum of the others": `
    H Country,Pop
    + France,68
    + Spain,48
    + Italy,59
    - All countries,175
    - Source: census,`,
  "a round mean and its deviation": `
    H sample,v
    + A,1.0
    + B,2.0
    + C,6.0
    - Mean,3.0
    - SD,2.65`,
  "tax between two totals": `
    H Item,Qty,Price,Amount
    + A,1,10.00,10.00
    + B,2,20.00,40.00
    - ,,Subtotal,50.00
    - ,,VAT 20%,10.00
    - ,,Total,60.00`,
};

/** Tables in which every row is a record, though some look like something else. */
const TABLES = {
  "a customer called Total": "customer,amount\nAcme,10\nTotal,25\nBolt,20\n",
  "a last customer called Total": "customer,amount\nAcme,10\nBolt,20\nTotal,5\n",
  "a last customer called Total, with a city": "customer,city,amount\nAcme,Rome,10\nBolt,Oslo,20\nTotal,Paris,30\n",
  "a first customer called Total": "customer,amount\nTotal,25\nAcme,10\nBolt,20\n",
  "names that begin with a word for totals": "name,n\nAcme,1\nTotal Energies,7\nSumma Corp,9\nSum 41,41\n",
  "people called Page, Count and End":
    "name,age,city\nAda,3,Rome\nPage,,\nBen,4,Oslo\nCount,5,\nCy,6,Bern\nEnd,7,Ulm\n",
  "a last record with only a name": "name,age,city\nAda,3,Rome\nBen,4,Oslo\nMary Ann Smith,,\n",
  "a last record with only an id": "id,name,city\n1,Ada,Rome\n2,Ben,Oslo\n\n3,,\n",
  "a blank key over a sum by chance": "k,v\na,10\nb,20\n,30\n",
  "a stray word in the first record": "name,score\nBob,absent\nAl,5\nCy,7\n",
  "a stray word in one column": "v\ntbd\n9\n100\n",
  "missing values in the first record": "name,a,b\nBob,absent,absent\nAl,5,6\nCy,7,8\n",
  "stray words under years": "country,2020,2021\nDE,83,84\nFR,tbd,tbd\nIT,59,58\nES,47,48\n",
  "a word in place of a date": "date,text,amount\n2026-01-02,Tea,3\n2026-01-03,Jam,4\npending,Oil,5\n",
  "a size in the first record": "name,size\nBob,M\nAl,5\nCy,7\n",
  "a value that is the name of its only column": "name\nAda\nname\nTotal\n",
  "blank rows between all records": "name,score\n\nBob,absent\n\nAl,5\n\nCy,7\n\nDi,\n",
  "products without a price":
    "product,price\nPixel,5\niPhone 15 Pro Max,\nGalaxy Note 10,\nTab,6\nNokia,7\nMoto,8\nSony,9\nDell XPS 13 Pro Max,\n",
  "sentences without a score":
    "answer,score\nIt does what it says on the box.,5\nIt broke after a week or so.,1\nI like the colour very much.,\n",
  "a state called SD and a man called Max": "name,n\nAda,1\nBen,3\nSD,7\nMax,2\n",
  "analytes called total":
    "Analyte,Result,Unit\nLead,0.5,mg/L\nTotal hardness,120,mg/L\nTotal solids,120.5,mg/L\nZinc,3,mg/L\n",
  "a blank sample without results": "sample,Pb,Cd\nBlank,ND,ND\nS1,0.5,0.1\nS2,0.7,0.2\n",
  "small numbers that add up by chance": "id,n\n1,10\n2,20\n3,30\n",
  "an index without a name": ",Name\n0,Ada\n1,Ben\n",
  "a word such as value in the first record": "product,rating\nWidget,Good value\nBolt,5\nNut,4\n",
  "order numbers with a hash": "Name,Total,Item\n#1001,5.00,Tea\n#1001,,Jam\n#1002,,\n",
  "a record that is fuller than the header": "name,age,\nBob,5,\nAl,unknown,moved\nCy,7,\n",
};

/** Files that can be read in two ways, with the option that the message must name. */
const DOUBTS = {
  "a total that does not add up": ["item,price\na,1\nb,2\nTotal,7\n", "extra_rows"],
  "a total among its rows": ["region,n\nNorth,60\nTotal,100\nSouth,40\n", "extra_rows"],
  "a total that records follow": ["item,price\na,1\nb,2\nTotal,3\nc,4\n", "extra_rows"],
  "a total with a gap that does not add up": ["name,city,n\na,X,1\nTotal,,7\nb,Y,2\nc,Z,2\n", "extra_rows"],
  "a category called Total": ["year,sex,n\n2020,Male,49\n2020,Female,51\n2020,Total,100\n", "extra_rows"],
  "an unknown word over a sum": ["name,city,n\na,X,10.5\nb,Y,20.25\nCyfanswm,,30.75\n", "extra_rows"],
  "a heading in the column of dates": ["date,text,n\n2026-01-02,a,1\nCard payments,,\n2026-01-03,b,2\n", "extra_rows"],
  "a second header": ["Name,Men,Women\n,Count,Count\nAda,1,2\nBen,3,4\n", "extra_rows"],
  "a sentence under the names": ["item,n\nNail,1\nBolt,2\nAll counts are rounded,\n", "extra_rows"],
  "a name with a year": ["film,n\nAlien,1\nHeat,2\nMean Girls 2004,\n", "extra_rows"],
  "two records above a wider summary": ["Name,Amount\nAda,5\nBen,6\n\nOpening,Debits,Closing\n1,2,3\n", "skip_rows"],
  "one record above a summary": ["Shop,,\nName,City,Amount\nAda,Rome,5\n\nIn,Out,Left\n1,2,3\n4,5,6\n", "skip_rows"],
  "a title with a year above two columns": ["Report,2026\nid,v\na,1\nb,2\n", "skip_rows"],
  "a small table above a larger one": [
    "Account,Type,Balance\n1,Giro,5\n2,Savings,6\n\nDate,Text,Ref,Amount\n2026-01-02,a,x,1\n2026-01-03,b,y,2\n",
    "skip_rows",
  ],
  "a stray word under a column without a name": [",score\nBob,absent\nAl,5\nCy,7\n", "skip_rows"],
  "a long list above a short summary": [`Name,Town\n${"Ada,Rome\n".repeat(20)}\nTown,Count\nRome,20\n`, "skip_rows"],
  "a padded title above no header": ["Payments,,\n2026-01-02,Tea,3\n2026-01-03,Jam,4\n", "skip_rows"],
};

function linesOf(marked) {
  return marked.split("\n").slice(1).map((line) => ({ mark: line.trimStart()[0], text: line.trimStart().slice(2) }));
}

function problemIn(text, options) {
  try {
    return decode("csv", text, options).errors[0];
  } catch (error) {
    return error.message;
  }
}

const everyLine = (text) => Array.from(utf8(text).entries()).filter(([, byte]) => byte === 10).map(([at]) => at + 1);
const everyByte = (text) => Array.from(utf8(text).keys());

for (const [name, marked] of Object.entries({ ...EXPORTS, ...SETTLED_BY_SKIPPING })) {
  const options = name in EXPORTS ? {} : { extra_rows: "skip" };
  Deno.test(`the table is found in ${name}`, () => {
    const lines = linesOf(marked), records = lines.filter(({ mark }) => mark === "+");
    const bare = [lines.find(({ mark }) => mark === "H"), ...records].map(({ text }) => text).join("\n");
    const expected = decode("csv", bare, { skip_rows: 0, extra_rows: "keep" }).records;
    assert.equal(expected.length, records.length);
    for (const newline of ["\n", "\r\n"]) {
      const text = lines.map(({ text }) => text + newline).join("");
      if (options.extra_rows) assert.match(problemIn(text), /set `extra_rows: skip`/);
      const whole = decode("csv", text, options);
      assert.deepEqual([whole.errors, whole.records], [[], expected]);
      assert.deepEqual(whole.lines, records.map((record) => lines.indexOf(record) + 1));
      assert.ok(whole.notes.length > 0);
      for (const cuts of [everyLine(text), everyByte(text)]) {
        const slow = decode("csv", text, { ...options, cuts, stalls: true });
        assert.deepEqual([slow.errors, slow.lines, slow.notes], [[], whole.lines, whole.notes]);
      }
    }
  });
}

for (const [name, text] of Object.entries(TABLES)) {
  Deno.test(`no record is lost in a table with ${name}`, () => {
    const { records, errors, notes } = decode("csv", text);
    assert.deepEqual([errors, notes, records.length], [[], [], text.trim().split(/\n+/).length - 1]);
  });
}

for (const [name, [text, option]] of Object.entries(DOUBTS)) {
  Deno.test(`${name} stops the run and names \`${option}\``, () => {
    assert.match(problemIn(text), new RegExp(`set \`${option}: `));
    if (option !== "extra_rows") return;
    const rowCount = text.trim().split(/\n+/).length - 1;
    assert.equal(decode("csv", text, { extra_rows: "keep" }).records.length, rowCount);
    assert.equal(decode("csv", text, { extra_rows: "skip" }).records.length, rowCount - 1);
  });
}

Deno.test("a last row that is the sum of the others stops the run, whatever it is called", () => {
  const text = "Region,Sales\nNorth,1234.56\nSouth,2345.67\nEngland,3580.23\n";
  for (const cuts of [[], everyLine(text)]) {
    assert.match(
      decode("csv", text, { cuts, stalls: true }).errors[0],
      /^in:4: .*"England,3580.23" .*`extra_rows: skip`/,
    );
  }
});

Deno.test("a first row that is the sum of the others is left out on request, unless it has been passed on", () => {
  const text = "Age,Pop,Men\nAll persons,175,81\n0-15,68,30\n16-64,48,20\n65 and over,59,31\n";
  assert.match(problemIn(text), /^in:2: .*"All persons,175,81" .*`extra_rows: skip`/);
  assert.deepEqual(decode("csv", text, { extra_rows: "skip" }).lines, [3, 4, 5]);
  assert.match(problemIn(text, { cuts: everyLine(text), stalls: true }), /"All persons,175,81" .*`extra_rows: keep`/);
});

Deno.test("subtotals without a label stop the run even where doubtful rows are skipped", () => {
  const text = "Row Labels,Amount\nEast,30\nA,10\nB,20\nWest,70\nA,30\nB,40\nGrand Total,100\n";
  for (const options of [{}, { extra_rows: "skip" }]) {
    assert.match(problemIn(text, options), /^in:8: .*subtotals\. Set `extra_rows: keep`/);
  }
});

Deno.test("a last record with only its name stays, whichever words the name has", () => {
  for (const name of ["End of Watch", "Note pad", "Stand mixer 5 L", "Printed circuit board for the main unit"]) {
    const { records, errors } = decode("csv", `item,qty,price\nNail,1,2.5\nBolt,2,3.5\n${name},,\n`);
    assert.deepEqual([errors, records.at(-1).get("item")], [[], name]);
  }
});

Deno.test("records above a likelier header are no title, and each `skip_rows` that is advised finds its table", () => {
  const text = "Bank,,\n\nDate,Text,Amount\n2026-03-13,Tea,2.50\n\nOpening,Debits,Closing\n10,2.50,7.50\n9,1,8\n";
  const headers = Array.from(
    problemIn(text).matchAll(/skip_rows: (\d+)/g),
    ([, count]) => [...decode("csv", text, { skip_rows: +count, extra_rows: "skip" }).records[0].keys()].join(),
  );
  assert.deepEqual(headers, ["Date,Text,Amount", "Opening,Debits,Closing"]);
});

Deno.test("a cell with a long run of one character takes no longer than its length asks", () => {
  const started = performance.now();
  for (const character of " *-1:#") {
    const cell = `a${character.repeat(200_000)}b`;
    assert.equal(decode("csv", `name,n\nAda,${cell}\n${cell},1\nBen,2\nCy,5\n`).records.length, 4);
  }
  // A pattern that starts anew at each character takes minutes.
  assert.ok(performance.now() - started < 10_000);
});

Deno.test("behind its first megabyte a clean file can be read out of order, and a block with a total can't", () => {
  const rows = (count) => "some name,12.50\n".repeat(count);
  const chunk = (text) => chunkOf(utf8(text + " ".repeat(PADDING)), text.length, false);
  const origin = { source: "in", position: 0, timestamp: 0, file: "in", line: 1 };
  const decoder = new Decoder(readerOf("csv", {}), origin, () => {});
  decoder.decode(chunk(`name,amount\n${rows(65_000)}`), heap);
  const alone = (text) => decodeAlone(decoder.reader, chunk(text), decoder.cursor.dialect, origin, heap)?.lines;
  assert.deepEqual(
    [decoder.isAtRest, alone(rows(9)), alone(`Total,5\n${rows(9)}`), alone(`${rows(9)}Total,5\n`)],
    [true, 9, 10, undefined],
  );
});

Deno.test("a row that is cut short or broken fails, and is not taken for a trailer", () => {
  for (const last of ["3,Car", "3", "Carol", "broken", "bad row", "Page,Larry", "\n2026-01-05,Nail"]) {
    const { errors, notes } = decode("csv", `id,name,n\n1,Ada,5\n2,Ben,6\n${last}`);
    assert.deepEqual([errors.length, notes], [1, []], last);
  }
});

Deno.test("what was skipped is reported with its line, and counted beyond the first ten", () => {
  assert.deepEqual(decode("csv", "Stock;;\nMay;;\nitem;kind;n\n;;kg\na;x;1\nb;y;2\nTotal;;3\n").notes, [
    'in:1: skipped the title "Stock" and 1 more row above the header',
    'in:4: skipped the units ";;kg"',
    'in:7: skipped the total "Total;;3"',
  ]);
  const { notes } = decode("csv", "a,b\n1,2\n".repeat(14));
  assert.deepEqual([notes.length, notes.at(-1)], [11, "in: skipped 3 more besides these"]);
});

Deno.test("the quotes of common exporters are read", () => {
  for (
    const [cell, value] of Object.entries({
      '55" screen': '55" screen',
      '"Blue" paint tin': '"Blue" paint tin',
      '"Blue" or "Red"': '"Blue" or "Red"',
      '"55" screen"': '55" screen',
      '"the "best" one, by far"': 'the "best" one, by far',
      '"say \\"hi\\", then go"': 'say "hi", then go',
      '"5\\", wide"': '5", wide',
      '"size 5\\""': 'size 5"',
      '"C:\\dir\\"': "C:\\dir\\",
      '="007"': "007",
      ' "a, b" ': "a, b",
    })
  ) {
    for (const delimiter of [",", "\t", ";"]) {
      const text = [["n", "text", "m"], [1, "x", 1], [2, cell, 2], [3, '"y"', 3]].map((row) => row.join(delimiter))
        .join("\n");
      for (const cuts of [[], everyByte(text)]) {
        const { records, errors, lines } = decode("csv", text, { cuts, stalls: true });
        assert.deepEqual([errors, records.map((record) => record.get("text")), lines], [[], ["x", value, "y"], [
          2,
          3,
          4,
        ]]);
      }
    }
  }
  assert.equal(decode("tsv", 'a\tb\n"5 inch\t1\nx\t2\n').records[0].get("a"), '"5 inch');
  assert.match(decode("csv", 'a,b\n"open,1\n"x",2\n').errors[0], /^in:2: .*closing quote/);
});
