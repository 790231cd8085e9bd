import javax.security.sasl.AuthenticationException;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;

/** Lets one account into a Spark Thrift Server. */
public class OneAccount implements PasswdAuthenticationProvider {
    @Override
    public void Authenticate(String user, String password) throws AuthenticationException {
        if (!"gate".equals(user) || !"open-sesame".equals(password)) {
            throw new AuthenticationException("no such account");
        }
    }
}
