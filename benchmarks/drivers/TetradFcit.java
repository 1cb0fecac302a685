// Runs Tetrad's FCIT on each table in a folder: 0.bin, 1.bin and so on.
//
//     java -cp TETRAD TetradFcit.java FOLDER COUNT ALPHA PENALTY_DISCOUNT WARM_UP_SECONDS
//
// A table is two ints, its rows and columns, and then its doubles by row, all big-endian. For each,
// this writes 0.csv, the PAG in pcalg's coding, and 0.seconds, the process's CPU time from
// rows in memory.

import com.sun.management.OperatingSystemMXBean;
import edu.cmu.tetrad.data.*;
import edu.cmu.tetrad.graph.*;
import edu.cmu.tetrad.search.Fcit;
import edu.cmu.tetrad.search.score.SemBicScore;
import edu.cmu.tetrad.search.test.IndTestFisherZ;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;

public class TetradFcit {
    static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        int count = Integer.parseInt(arguments[1]);
        double alpha = Double.parseDouble(arguments[2]);
        double discount = Double.parseDouble(arguments[3]);
        double warmUp = Double.parseDouble(arguments[4]);

        double began = cpuSeconds();
        for (int i = 0; cpuSeconds() - began < warmUp; i = (i + 1) % count) {
            search(read(folder.resolve(i + ".bin")), alpha, discount);
        }
        for (int i = 0; i < count; i++) {
            DataSet table = read(folder.resolve(i + ".bin"));
            began = cpuSeconds();
            Graph pag = search(table, alpha, discount);
            double seconds = cpuSeconds() - began;
            Files.writeString(folder.resolve(i + ".csv"), marks(pag, table.getVariableNames()));
            Files.writeString(folder.resolve(i + ".seconds"), Double.toString(seconds));
        }
        System.out.println(cpuSeconds());
    }

    static Graph search(DataSet table, double alpha, double discount) throws InterruptedException {
        var covariance = new CovarianceMatrix(table);
        var test = new IndTestFisherZ(covariance, alpha);
        return new Fcit(test, new SemBicScore(covariance, discount)).search();
    }

    static double cpuSeconds() {
        return SYSTEM.getProcessCpuTime() / 1e9;
    }

    static DataSet read(Path file) throws IOException {
        var bytes = ByteBuffer.wrap(Files.readAllBytes(file));
        var rows = new double[bytes.getInt()][bytes.getInt()];
        var numbers = bytes.asDoubleBuffer();
        for (double[] row : rows) {
            numbers.get(row);
        }
        var variables = new ArrayList<Node>();
        for (int j = 0; j < rows[0].length; j++) {
            variables.add(new ContinuousVariable("V" + j));
        }
        return new BoxDataSet(new DoubleDataBox(rows), variables);
    }

    static String marks(Graph pag, List<String> names) {
        var codes = List.of(Endpoint.NULL, Endpoint.CIRCLE, Endpoint.ARROW, Endpoint.TAIL);
        var lines = new StringJoiner("\n");
        for (String a : names) {
            var line = new StringJoiner(",");
            for (String b : names) {
                Edge edge = a.equals(b) ? null : pag.getEdge(pag.getNode(a), pag.getNode(b));
                Endpoint mark = edge == null ? Endpoint.NULL : edge.getEndpoint(pag.getNode(b));
                line.add(Integer.toString(codes.indexOf(mark)));
            }
            lines.add(line.toString());
        }
        return lines.toString();
    }
}
